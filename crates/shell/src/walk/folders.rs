//! `cd`, `pushd` and `popd`.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::Walker;
use super::world::{Outcome, World};
use crate::arg::Arg;
use crate::disk::FileKind;
use crate::limits::PATH_BYTES;

impl Walker<'_> {
    pub(super) fn change_folder(&mut self, name: &str, args: &[Arg], world: World) -> Outcome {
        let is_physical = args.first().is_some_and(|flag| flag.is("-P"));
        let is_flag = |arg: &&Arg| arg.is("-P") || arg.is("-L") || arg.is("--");
        let mut operands = args.iter().skip_while(is_flag);
        let mut moved = world.clone();
        let target = match (name, operands.next(), operands.next()) {
            ("cd", None, _) => self.destination(self.scalar("HOME", &world).known(), &world),
            ("popd", None, _) => moved.memory_mut().folder_stack.pop().flatten(),
            ("cd", Some(target), None) if target.is("-") => world.memory.previous_folder.clone(),
            ("cd" | "pushd", Some(target), None) => {
                let is_plain = |text: &&str| !text.starts_with(['-', '+']) && !is_physical;
                self.destination(target.known().filter(is_plain), &world)
            }
            _ => None,
        };
        if name != "cd" && target.is_none() {
            moved.memory_mut().folder_stack.clear();
        } else if name == "pushd" {
            moved.memory_mut().folder_stack.push(world.folder.clone());
        }
        let is_sure = !self.report.history.is_disturbed
            && args.len() <= 1
            && target
                .as_deref()
                .is_some_and(|it| self.around.disk.is_folder(it));
        moved.memory_mut().previous_folder = std::mem::replace(&mut moved.folder, target);
        Outcome {
            passed: moved.into(),
            failed: if is_sure {
                Default::default()
            } else {
                world.into()
            },
            output: None,
        }
    }

    fn destination(&self, target: Option<&str>, world: &World) -> Option<Rc<Path>> {
        let target = Path::new(target.filter(|_| world.get("CDPATH").is_none())?);
        let written = match target.is_absolute() {
            true => target.to_owned(),
            false => world.folder.as_ref()?.join(target),
        };
        // Bash takes `..` off the path as written, or as resolved, depending on how it got there.
        let mut folder = PathBuf::new();
        for component in written.components() {
            if component != Component::ParentDir {
                folder.push(component);
            } else if self.around.disk.kind(&folder) == Some(FileKind::Link) {
                return None;
            } else {
                folder.pop();
            }
        }
        (folder.as_os_str().len() <= PATH_BYTES).then(|| folder.into())
    }
}
