//! What each host's own tools do, and which of their arguments say so.

use super::Host;

/// What a tool does. The strings are the names of its arguments.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Shell {
        command: &'static str,
        folder: Option<&'static str>,
    },
    Read(&'static str),
    /// Reads every file that a list of globs matches.
    ReadMany(&'static str),
    /// Lists the names in a folder, or those that a glob matches from there.
    List {
        folder: &'static str,
        glob: Option<&'static str>,
    },
    Search {
        folder: &'static str,
        glob: &'static str,
    },
    Write {
        path: &'static str,
        content: Option<&'static str>,
    },
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
        all: &'static str,
    },
    Patch(&'static str),
    Delete(&'static str),
    Fetch(&'static str),
    /// Fetches every URL in a text.
    FetchAll(&'static str),
    /// Reads the MCP resource `uri` of `server`.
    Resource,
    /// Only reads, from somewhere that has no path or URL.
    Lookup,
    Bookkeeping,
    /// Does something that we can't follow.
    Unclear(&'static str),
}

use Shape::{
    Bookkeeping, Delete, Edit, Fetch, FetchAll, List, Lookup, Patch, Read, ReadMany, Resource,
    Search, Shell, Unclear, Write,
};

/// Arguments of hosts' own tools that a retry may change without changing what the call does.
pub const COSMETIC: [&str; 3] = ["description", "timeout", "timeout_ms"];

/// The shape of `tool`, if it is one of the host's own that we know.
pub fn shape(host: Host, tool: &str) -> Option<Shape> {
    match host {
        Host::Claude => claude(tool),
        Host::Codex => codex(tool),
        Host::Gemini => gemini(tool),
        Host::OpenCode => opencode(tool),
        Host::Cursor => cursor(tool),
        Host::Copilot => copilot(tool),
    }
}

fn claude(tool: &str) -> Option<Shape> {
    Some(match tool {
        "Bash" | "Monitor" => Shell {
            command: "command",
            folder: None,
        },
        "PowerShell" => Unclear("a PowerShell command"),
        "Read" => Read("file_path"),
        "LSP" => Read("filePath"),
        "Glob" => List {
            folder: "path",
            glob: Some("pattern"),
        },
        "Grep" => Search {
            folder: "path",
            glob: "glob",
        },
        "Write" => Write {
            path: "file_path",
            content: Some("content"),
        },
        "Edit" => Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: "replace_all",
        },
        "MultiEdit" => Write {
            path: "file_path",
            content: None,
        },
        "NotebookEdit" => Write {
            path: "notebook_path",
            content: None,
        },
        "WebFetch" => Fetch("url"),
        "WebSearch" => Lookup,
        "ReadMcpResourceTool" | "ReadMcpResourceDirTool" => Resource,
        "Agent"
        | "Task"
        | "ListAgents"
        | "SubagentHandback"
        | "TaskOutput"
        | "TaskStop"
        | "BashOutput"
        | "KillShell"
        | "TodoWrite"
        | "TaskCreate"
        | "TaskGet"
        | "TaskList"
        | "TaskUpdate"
        | "EnterPlanMode"
        | "ExitPlanMode"
        | "AskUserQuestion"
        | "ReportFindings"
        | "StructuredOutput"
        | "ScheduleWakeup"
        | "CronList"
        | "Skill"
        | "ToolSearch"
        | "ListMcpResourcesTool"
        | "RefreshMcpTools" => Bookkeeping,
        _ => return None,
    })
}

fn codex(tool: &str) -> Option<Shape> {
    // It runs a namespace and a tool's name together.
    Some(match tool.strip_prefix("multi_agent_v1").unwrap_or(tool) {
        "Bash" => Shell {
            command: "command",
            folder: None,
        },
        "apply_patch" => Patch("command"),
        "view_image" => Read("path"),
        "read_mcp_resource" => Resource,
        "spawn_agent"
        | "send_input"
        | "send_message"
        | "followup_task"
        | "wait_agent"
        | "resume_agent"
        | "close_agent"
        | "interrupt_agent"
        | "list_agents"
        | "list_agent_models"
        | "update_plan"
        | "get_goal"
        | "create_goal"
        | "update_goal"
        | "request_user_input"
        | "tool_search"
        | "list_mcp_resources"
        | "list_mcp_resource_templates" => Bookkeeping,
        _ => return None,
    })
}

fn gemini(tool: &str) -> Option<Shape> {
    Some(match tool {
        "run_shell_command" => Shell {
            command: "command",
            folder: Some("dir_path"),
        },
        "read_file" => Read("file_path"),
        "read_many_files" => ReadMany("include"),
        "list_directory" => List {
            folder: "dir_path",
            glob: None,
        },
        "glob" => List {
            folder: "dir_path",
            glob: Some("pattern"),
        },
        "grep_search" | "search_file_content" => Search {
            folder: "dir_path",
            glob: "include_pattern",
        },
        "write_file" => Write {
            path: "file_path",
            content: Some("content"),
        },
        "replace" => Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: "allow_multiple",
        },
        "web_fetch" => FetchAll("prompt"),
        "google_web_search" => Lookup,
        "invoke_agent"
        | "complete_task"
        | "update_topic"
        | "write_todos"
        | "enter_plan_mode"
        | "exit_plan_mode"
        | "ask_user"
        | "activate_skill"
        | "get_internal_docs"
        | "list_background_processes"
        | "read_background_output"
        | "list_mcp_resources"
        | "tracker_create_task"
        | "tracker_update_task"
        | "tracker_get_task"
        | "tracker_list_tasks"
        | "tracker_add_dependency"
        | "tracker_visualize" => Bookkeeping,
        _ => return None,
    })
}

fn opencode(tool: &str) -> Option<Shape> {
    Some(match tool {
        "bash" => Shell {
            command: "command",
            folder: Some("workdir"),
        },
        "read" | "lsp" => Read("filePath"),
        "list" => List {
            folder: "path",
            glob: None,
        },
        "glob" => List {
            folder: "path",
            glob: Some("pattern"),
        },
        "grep" => Search {
            folder: "path",
            glob: "include",
        },
        "write" => Write {
            path: "filePath",
            content: Some("content"),
        },
        "edit" => Edit {
            path: "filePath",
            old: "oldString",
            new: "newString",
            all: "replaceAll",
        },
        "apply_patch" => Patch("patchText"),
        "webfetch" => Fetch("url"),
        "websearch" | "codesearch" => Lookup,
        "read_mcp_resource" => Resource,
        "task"
        | "todowrite"
        | "todoread"
        | "question"
        | "skill"
        | "plan_enter"
        | "plan_exit"
        | "invalid"
        | "list_mcp_resources"
        | "list_mcp_resource_templates" => Bookkeeping,
        _ => return None,
    })
}

fn cursor(tool: &str) -> Option<Shape> {
    Some(match tool {
        "Shell" => Shell {
            command: "command",
            folder: Some("working_directory"),
        },
        "Read" => Read("file_path"),
        "Grep" => Search {
            folder: "file_path",
            glob: "glob",
        },
        "Write" => Write {
            path: "file_path",
            content: Some("content"),
        },
        "Delete" => Delete("file_path"),
        "WebFetch" => Fetch("url"),
        "WebSearch" => Lookup,
        "Task" => Bookkeeping,
        _ => return None,
    })
}

fn copilot(tool: &str) -> Option<Shape> {
    Some(match tool {
        "bash" => Shell {
            command: "command",
            folder: None,
        },
        "str_replace_editor" => Unclear("a file tool whose arguments are not documented"),
        "write_bash" => Unclear("text typed into a running program"),
        "powershell" => Unclear("a PowerShell command"),
        "view" => Read("path"),
        "glob" => List {
            folder: "path",
            glob: Some("pattern"),
        },
        "grep" | "rg" => Search {
            folder: "path",
            glob: "glob",
        },
        "create" => Write {
            path: "path",
            content: Some("file_text"),
        },
        "edit" => Edit {
            path: "path",
            old: "old_str",
            new: "new_str",
            all: "replace_all",
        },
        "apply_patch" => Patch("input"),
        "web_fetch" => Fetch("url"),
        "web_search" => Lookup,
        "task" | "read_agent" | "list_agents" | "read_bash" | "list_bash" | "stop_bash"
        | "report_intent" | "update_todo" | "task_complete" | "ask_user" | "exit_plan_mode"
        | "skill" => Bookkeeping,
        _ => return None,
    })
}
