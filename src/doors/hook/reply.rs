//! Words an answer in the one form that each host honours.

use serde_json::{Value, json};

use super::Host;
use crate::present::visible_lines;

/// What a hook tells its host.
#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub decision: Decision,
    /// For the user, not the model.
    pub notices: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub enum Decision {
    /// We have no objection. The host's own prompts and sandbox apply.
    #[default]
    Pass,
    /// Claude Code may skip its prompt.
    Allow,
    /// Claude Code must show its prompt, with this text.
    Ask(String),
    /// With what the model is told.
    Deny(String),
    /// The answer to the prompt that Claude Code is showing: yes, or no with a message.
    AnswerPrompt(Result<(), String>),
}

impl From<Decision> for Reply {
    fn from(decision: Decision) -> Self {
        Self {
            decision,
            notices: Vec::new(),
        }
    }
}

impl Reply {
    /// The JSON to print, if any. Codex takes a bare "allow" for a failure, and a key that it
    /// doesn't know too.
    pub fn render(self, host: Host) -> Option<Value> {
        let pre_tool = |decision: &str, reason: &str| {
            let output = json!({
                "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
            });
            json!({ "hookSpecificOutput": output })
        };
        let mut reply = match (host, self.decision) {
            (Host::Claude, Decision::Allow) => pre_tool("allow", "Allowed by holdpoint."),
            (Host::Claude, Decision::Ask(text)) => pre_tool("ask", &visible_lines(&text)),
            (Host::Claude, Decision::AnswerPrompt(answer)) => {
                let decision = match answer {
                    Ok(()) => json!({ "behavior": "allow" }),
                    Err(message) => {
                        json!({ "behavior": "deny", "message": visible_lines(&message) })
                    }
                };
                json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
            }
            (
                _,
                Decision::Ask(reason)
                | Decision::Deny(reason)
                | Decision::AnswerPrompt(Err(reason)),
            ) => {
                let reason = visible_lines(&reason);
                match host {
                    Host::Claude | Host::Codex => pre_tool("deny", &reason),
                    Host::Gemini | Host::OpenCode => {
                        json!({ "decision": "deny", "reason": reason })
                    }
                    Host::Cursor => {
                        json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
                    }
                    Host::Copilot => {
                        json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
                    }
                }
            }
            // These two take silence for a failure.
            (Host::Cursor, _) => json!({ "permission": "allow" }),
            (Host::OpenCode, _) => json!({ "decision": "allow" }),
            _ => json!({}),
        };
        let fields = reply.as_object_mut()?;
        if !self.notices.is_empty() {
            let text = format!("holdpoint: {}", visible_lines(&self.notices.join("\n")));
            match host {
                Host::Claude | Host::Codex | Host::Gemini | Host::OpenCode => {
                    fields.insert("systemMessage".to_owned(), text.into());
                }
                Host::Cursor => drop(fields.entry("user_message").or_insert(text.into())),
                Host::Copilot => eprintln!("{text}"),
            }
        }
        (!fields.is_empty()).then_some(reply)
    }
}
