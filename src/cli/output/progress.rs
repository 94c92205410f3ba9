//! Shows on standard error that long work goes on, if that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Quicker work leaves the terminal alone.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// A line that appears once the work has lasted a moment, and goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    /// For work whose length is unknown.
    pub fn waiting(task: &'static str) -> Self {
        Self::start(task, "{spinner} {msg} ({elapsed})", None)
    }

    /// For an unknown number of steps.
    pub fn counting(task: &'static str) -> Self {
        Self::start(task, "{spinner} {msg}: {human_pos}", None)
    }

    /// For a known number of steps.
    pub fn measured(task: &'static str, steps: usize) -> Self {
        let layout = "{spinner} {msg} {bar:30} {percent}%";
        Self::start(task, layout, Some(steps as u64))
    }

    fn start(task: &'static str, layout: &str, steps: Option<u64>) -> Self {
        let bar = ProgressBar::with_draw_target(steps, ProgressDrawTarget::hidden());
        let painter = io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template(layout);
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.set_message(task);
            let (running, end) = mpsc::channel();
            let bar = bar.clone();
            (running, thread::spawn(move || paint(&bar, &end)))
        });
        Self { bar, painter }
    }

    /// Counts one step.
    pub fn advance(&self) {
        self.bar.inc(1);
    }

    /// Keeps the line off the terminal while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

fn paint(bar: &ProgressBar, end: &mpsc::Receiver<()>) {
    let outlasts = |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if outlasts(DELAY) {
        bar.set_draw_target(ProgressDrawTarget::stderr());
        while outlasts(TICK) {
            bar.tick();
        }
        bar.finish_and_clear();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((running, painter)) = self.painter.take() {
            drop(running);
            // A painter that has panicked has said so, and the work is done all the same.
            let _ = painter.join();
        }
    }
}
