//! The ends of the MCP benchmark, in Rust so that they cost less than what they measure.
//!
//! `serve [PORT]` is an echo server, on stdio or HTTP. `relay CMD…` copies bytes and nothing else.
//! `load CLIENTS MILLISECONDS SIZE WORK (PORT TOKEN | CMD…)` makes calls whose results have SIZE
//! bytes. The server works for WORK microseconds on each, and so does the client between them. It
//! prints the median and 99th percentile in microseconds, the calls made, their rate, and the peak
//! memory of CMD in kB.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => {
            for line in io::stdin().lines() {
                let line = answer(&line.unwrap()).map(|answer| answer + "\n");
                io::stdout()
                    .write_all(line.unwrap_or_default().as_bytes())
                    .unwrap();
            }
        }
        ["serve", port] => {
            for stream in TcpListener::bind(format!("127.0.0.1:{port}"))
                .unwrap()
                .incoming()
            {
                std::thread::spawn(|| serve_http(stream?));
            }
        }
        ["relay", command @ ..] => {
            let mut server = start(command);
            let output = server.stdout.take().unwrap();
            std::thread::spawn(|| copy(output, io::stdout()));
            copy(io::stdin(), server.stdin.take().unwrap());
        }
        ["load", clients, milliseconds, size, work, target @ ..] => {
            let span = Duration::from_millis(milliseconds.parse().unwrap());
            let load = Load {
                clients: clients.parse().unwrap(),
                span,
                size: size.parse().unwrap(),
                work: work.parse().unwrap(),
            };
            let (mut times, memory) = match target {
                [port, token] if port.parse::<u16>().is_ok() => (load.over_http(port, token), 0),
                command => load.over_stdio(command),
            };
            times.sort();
            let micros = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1e6;
            let rate =
                (times.len() * load.clients) as f64 / times.iter().sum::<Duration>().as_secs_f64();
            println!(
                "{} {} {} {rate} {memory}",
                micros(50),
                micros(99),
                times.len()
            );
        }
        _ => panic!("unknown arguments"),
    }
}

fn start(command: &[&str]) -> Child {
    Command::new(command[0])
        .args(&command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn copy(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(read @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..read])
            .and_then(|()| to.flush())
            .unwrap();
    }
}

/// The JSON scalar after `key` in a compact message.
fn field<'a>(message: &'a str, key: &str) -> Option<&'a str> {
    message.split_once(key)?.1.split([',', '}']).next()
}

/// Spins, since a sleep's length varies by more than a gateway adds.
fn work_for(microseconds: u64) {
    let end = Instant::now() + Duration::from_micros(microseconds);
    while Instant::now() < end {}
}

fn answer(request: &str) -> Option<String> {
    let id = field(request, "\"id\":")?;
    let result = match field(request, "\"method\":")? {
        "\"initialize\"" => r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}"#.to_owned(),
        "\"tools/list\"" => r#"{"tools":[{"name":"work","inputSchema":{"type":"object"}}]}"#.to_owned(),
        _ => {
            work_for(field(request, "\"work\":")?.parse().ok()?);
            let text = "x".repeat(field(request, "\"size\":")?.parse().ok()?);
            format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#)
        }
    };
    Some(format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#
    ))
}

/// An HTTP message's head, in its own letter case, and its body.
fn read_http(stream: &mut impl BufRead) -> io::Result<(String, String)> {
    let (mut head, mut body) = (String::new(), String::new());
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    if let Some(length) = header(&head, "content-length") {
        stream
            .take(length.parse().unwrap())
            .read_to_string(&mut body)?;
    }
    while header(&head, "transfer-encoding").is_some() {
        let mut line = String::new();
        stream.read_line(&mut line)?;
        let length = u64::from_str_radix(line.trim(), 16).unwrap();
        stream.take(length).read_to_string(&mut body)?;
        stream.read_line(&mut line)?;
        if length == 0 {
            break;
        }
    }
    Ok((head, body))
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = head.lines().filter_map(|line| line.split_once(':'));
    Some(
        fields
            .find(|(key, _)| key.eq_ignore_ascii_case(name))?
            .1
            .trim(),
    )
}

fn serve_http(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    loop {
        let (head, body) = read_http(&mut stream)?;
        let (status, body) = match answer(&body) {
            Some(answer) => ("200 OK", answer),
            None if head.starts_with("POST") => ("202 Accepted", String::new()),
            None => ("405 Method Not Allowed", String::new()),
        };
        let length = body.len();
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.get_mut().write_all(reply.as_bytes())?;
    }
}

#[derive(Clone, Copy)]
struct Load {
    clients: usize,
    span: Duration,
    size: usize,
    work: u64,
}

impl Load {
    /// No two calls are alike, or they would count as a loop.
    fn call(self, id: usize) -> String {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let (Self { size, work, .. }, serial) = (self, MADE.fetch_add(1, Ordering::Relaxed));
        work_for(work);
        format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"work","arguments":{{"size":{size},"work":{work},"text":"{serial:064}"}}}}}}"#
        )
    }

    fn check(self, response: &str) {
        assert!(
            response.len() > self.size && response.contains("\"xxxx"),
            "{response:.300}"
        );
    }

    /// One connection, with as many calls in flight as there are clients.
    fn over_stdio(self, command: &[&str]) -> (Vec<Duration>, u64) {
        let mut child = start(command);
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let mut send = |message: String| input.write_all((message + "\n").as_bytes()).unwrap();
        // mcpwall stalls on a notification, so nobody gets `notifications/initialized`.
        for message in [INITIALIZE.to_owned(), self.call(0)] {
            send(message);
            output.next();
        }
        let (mut sent, mut times, end) = (Vec::new(), Vec::new(), Instant::now() + self.span);
        loop {
            while sent.len() < times.len() + self.clients && Instant::now() < end {
                let call = self.call(sent.len());
                sent.push(Instant::now());
                send(call);
            }
            if times.len() == sent.len() {
                break;
            }
            let response = output.next().unwrap();
            times.push(
                sent[field(&response, "\"id\":")
                    .unwrap()
                    .parse::<usize>()
                    .unwrap()]
                .elapsed(),
            );
            self.check(&response);
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        drop(input);
        child.wait().unwrap();
        (
            times,
            header(&status, "VmHWM")
                .unwrap()
                .trim_end_matches(" kB")
                .parse()
                .unwrap(),
        )
    }

    /// A connection and a session for each client.
    fn over_http(self, port: &str, token: &str) -> Vec<Duration> {
        let ready = std::sync::Barrier::new(self.clients);
        let client = || {
            let mut stream =
                BufReader::new(TcpStream::connect(format!("127.0.0.1:{port}")).unwrap());
            stream.get_ref().set_nodelay(true).unwrap();
            let mut exchange = |verb: &str, session: &str, body: &str| {
                let length = body.len();
                let request = format!(
                    "{verb} /mcp HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n{session}\
                     Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
                     Content-Length: {length}\r\n\r\n{body}"
                );
                stream.get_mut().write_all(request.as_bytes()).unwrap();
                read_http(&mut stream).unwrap()
            };
            let (head, _) = exchange("POST", "", INITIALIZE);
            let session =
                header(&head, "mcp-session-id").map(|id| format!("Mcp-Session-Id: {id}\r\n"));
            let session = session.unwrap_or_default() + "MCP-Protocol-Version: 2025-11-25\r\n";
            exchange(
                "POST",
                &session,
                r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
            );
            exchange("POST", &session, &self.call(0));
            ready.wait();
            let (mut times, end) = (Vec::new(), Instant::now() + self.span);
            while Instant::now() < end {
                let (call, started) = (self.call(times.len() + 1), Instant::now());
                let (_, response) = exchange("POST", &session, &call);
                times.push(started.elapsed());
                self.check(&response);
            }
            exchange("DELETE", &session, "");
            times
        };
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..self.clients).map(|_| scope.spawn(client)).collect();
            clients
                .into_iter()
                .flat_map(|client| client.join().unwrap())
                .collect()
        })
    }
}
