//! What `gh` sends, and to which host.

use super::Run;
use super::network::scheme;
use crate::arg::Arg;
use crate::command::Remote;
use crate::table::Given;

const GITHUB: [&str; 3] = [
    "https://github.com/",
    "https://api.github.com/",
    "github.com/",
];

impl Run<'_> {
    /// A repository, an API path or a pull request. Any of them can name another host.
    pub(super) fn github(&mut self, arg: &Arg) {
        let text = arg.value.prefix();
        let family = self.reading.path.get(1).map(|(_, it)| it.name());
        let is_repository = !self.is_operand(arg) || family == Some("repo");
        let names_host =
            scheme(text).is_some() || is_repository && arg.value.sample().matches('/').count() > 1;
        if names_host && !GITHUB.iter().any(|it| text.starts_with(it)) {
            self.url(arg);
        }
        if family == Some("api") {
            self.github_api(arg);
        }
    }

    /// Fields make a request a POST, unless the method says otherwise or they are a GraphQL query.
    fn github_api(&mut self, endpoint: &Arg) {
        let is_field = |it: &&Given| it.is("-f") || it.is("-F") || it.is("--input");
        let mut fields = self.reading.flags.iter().filter(is_field);
        let is_post = match endpoint.is("graphql") {
            true => !fields.all(|it| self.is_query_field(it)),
            false => fields.next().is_some() && !self.reading.has("-X"),
        };
        if is_post {
            self.command().remote = Remote::Writes;
            self.unusual("With fields, the request is a POST. To only read, add `-X GET`.");
        }
    }

    fn is_query_field(&self, given: &Given) -> bool {
        let Some(field) = self.value(given).filter(|_| !given.is("--input")) else {
            return false;
        };
        match (field.known(), field.value.prefix().split_once('=')) {
            (Some(text), _) => !text.contains("mutation") && !text.contains("=@"),
            (None, Some((name, _))) => name != "query" && given.is("-f") && !field.value.spills(),
            (None, None) => false,
        }
    }
}
