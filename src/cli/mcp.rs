//! The command that runs the MCP gateway.

use std::process::ExitCode;

use crate::Home;
use crate::doors::mcp::Options;

const EXAMPLES: &str = "\
Examples:
  holdpoint mcp --name files -- npx -y @modelcontextprotocol/server-filesystem .
  holdpoint mcp --name docs --url https://example.com/mcp
  holdpoint mcp --listen 8931

On stdio, HOLDPOINT_TOKEN identifies the agent.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stand between MCP clients and servers, and judge every call
    #[command(after_help = EXAMPLES)]
    Mcp(Options),
}

impl Command {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let Self::Mcp(options) = self;
        options.run(home).map(|()| ExitCode::SUCCESS)
    }
}
