//! Finds a protocol version that all servers speak, and unites what they offer.

use serde_json::{Value, json};

use super::{SEPARATOR, unite};
use crate::doors::mcp::message::{
    FIRST_MODERN_VERSION, INVALID_PARAMS, METHOD_NOT_FOUND, Message, Response, UNSUPPORTED_VERSION,
};
use crate::doors::mcp::session::Session;

const ADVICE: &str = "Servers behind one gateway need a protocol version in common; serve the odd one apart, with --server.";

impl Session {
    pub(super) async fn initialize(&self, request: &Message) -> Response {
        let version_of = |answer: &Response| answer.field::<String>("protocolVersion");
        let mut answers = self.broadcast(request).await;
        let oldest = answers.iter().map(|(_, answer)| version_of(answer)).min();
        let version = oldest.unwrap_or_else(|| request.param("protocolVersion").map(str::to_owned));
        if let Some(version) = &version {
            let mut older = request.clone();
            older.set_param(&["protocolVersion"], version.as_str().into());
            for (upstream, (_, answer)) in self.upstreams.iter().zip(&mut answers) {
                // A connection has one handshake.
                if version_of(answer).as_ref() != Some(version) {
                    upstream.close().await;
                    *answer = upstream.ask(older.clone(), None).await;
                }
            }
        }
        if version.is_none()
            || answers
                .iter()
                .any(|(_, answer)| version_of(answer) != version)
        {
            return request.fail(INVALID_PARAMS, discord(&answers, "protocolVersion"));
        }
        let mut result = json!({"protocolVersion": version, "serverInfo": server_info()});
        unite(&mut result, offers(&answers));
        request.answer(result)
    }

    pub(super) async fn discover(&self, request: &Message) -> Response {
        let answers = self.broadcast(request).await;
        let lists = answers.iter().map(|(_, answer)| {
            answer
                .field::<Vec<String>>("supportedVersions")
                .unwrap_or_default()
        });
        let common = lists.reduce(|common, list| {
            common
                .into_iter()
                .filter(|version| list.contains(version))
                .collect()
        });
        let common = common.unwrap_or_else(|| vec![FIRST_MODERN_VERSION.to_owned()]);
        if common.is_empty() {
            let why = discord(&answers, "supportedVersions");
            let is_unsupported = |answer: &Response| {
                answer
                    .failure()
                    .is_some_and(|(code, _)| code == UNSUPPORTED_VERSION)
            };
            let all_are_modern = answers.iter().all(|(_, answer)| is_unsupported(answer));
            // Any other error makes a client try the handshake of the older versions.
            return answers
                .into_iter()
                .next()
                .filter(|_| all_are_modern)
                .map_or_else(|| request.fail(METHOD_NOT_FOUND, why), |(_, answer)| answer);
        }
        let mut result = json!({"supportedVersions": common, "_meta": {"io.modelcontextprotocol/serverInfo": server_info()}});
        unite(&mut result, offers(&answers));
        request.answer_for_now(result)
    }
}

fn server_info() -> Value {
    json!({"name": "holdpoint", "version": env!("CARGO_PKG_VERSION")})
}

/// The servers' capabilities and instructions.
fn offers(answers: &[(&str, Response)]) -> Value {
    let mut offers = json!({"capabilities": {}});
    let mut instructions = Vec::new();
    for (server, answer) in answers {
        unite(
            &mut offers,
            json!({"capabilities": answer.field::<Value>("capabilities")}),
        );
        let own = answer.field::<String>("instructions");
        instructions
            .extend(own.map(|text| format!("For the tools named {server}{SEPARATOR}*:\n{text}")));
    }
    if !instructions.is_empty() {
        unite(
            &mut offers,
            json!({"instructions": instructions.join("\n\n")}),
        );
    }
    offers
}

/// What each server said, for an error.
fn discord(answers: &[(&str, Response)], versions: &str) -> String {
    let said = answers
        .iter()
        .map(|(server, answer)| match answer.failure() {
            Some((_, why)) => format!("'{server}' answered: {}", why.trim_end_matches('.')),
            None => format!(
                "'{server}' speaks {}",
                answer.field::<Value>(versions).unwrap_or_default()
            ),
        });
    format!(
        "holdpoint can't serve these servers together. {}. {ADVICE}",
        said.collect::<Vec<_>>().join("; ")
    )
}
