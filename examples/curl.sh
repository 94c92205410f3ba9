#!/bin/sh
# One request from start to finish, playing both sides with curl.
#
#   export HOLDPOINT_URL=http://127.0.0.1:7465
#   export AGENT_TOKEN=$(holdpoint token create my-agent --role requester)
#   export APPROVER_TOKEN=$(holdpoint token create me --role approver)
#   sh examples/curl.sh
set -eu

api() {
    token=$1 path=$2
    shift 2
    curl --silent --show-error --fail-with-body --write-out '\n' \
        --header "Authorization: Bearer $token" "$HOLDPOINT_URL$path" "$@"
}

id="example-$$-$(date +%s)"
call='{
  "id": "'$id'",
  "tool": "github/create_issue",
  "arguments": {"repo": "acme/site", "title": "Fix the footer"},
  "cwd": "/",
  "wait": false
}'

echo '# The agent submits a call, which asks'
api "$AGENT_TOKEN" /calls --json "$call"

echo '# The approver lists what waits, and answers'
api "$APPROVER_TOKEN" /permission
api "$APPROVER_TOKEN" "/permission/$id/reply" --json '{"reply": "once"}'

echo '# The agent repeats the call, which may now run'
api "$AGENT_TOKEN" /calls --json "$call"
