#!/bin/sh
# One change from directive to completion, and six ways to be stopped, with nothing but `nats req`.
#
# It needs a new home with a second actor, and an empty folder to work in:
#
#   export TENON_HOME=/tmp/reference-home
#   tenon actor add reviewer && tenon down
#   tenon up --listen 127.0.0.1:4222 &
#   mkdir /tmp/reference && sh reference-run.sh /tmp/reference
set -eu
cd "${1:?name an empty folder to work in}"
: "${TENON_HOME:?set it to the home that holds the keys}"

# send ACTOR VERB JSON keeps the answer in $reply.
send() {
	reply=$(nats req --nkey "$TENON_HOME/actors/$1.nk" --timeout 70s --raw "tenon.req.$2" "$3")
}

# want TEXT FRAGMENT says what happened, or ends the run if the answer lacks the fragment.
want() {
	case $reply in
	*"$2"*) echo "$1" ;;
	*) printf 'expected %s, with %s in:\n%s\n' "$1" "$2" "$reply" >&2 && exit 1 ;;
	esac
}

# field NAME prints the last field of that name in the answer. last LIST prints the seq of a list's last entry.
field() { printf '%s\n' "$reply" | sed -n 's/.*"'"$1"'":"\{0,1\}\([^",}]*\).*/\1/p'; }
last() { reply=$(printf '%s\n' "${reply#*\""$1"\":}" | sed 's/}].*//') && field seq; }

echo 'Backups run now and then. [TODO]' >notes.txt
send owner workspace.add '{"name": "reference", "path": "'"$PWD"'"}'
want 'the workspace is registered' '"workspace":"reference"'

send owner directive.open '{"id": "tidy", "allow": ["read", "write", "execute", "accept"], "land": "before-accept",
  "accept": "reviewer", "checks": [{"name": "wording", "file": "notes.txt", "contains": "every night", "lacks": "[TODO]"}]}'
want 'a directive is opened' '"directive":"tidy"'
send owner directive.open '{"id": "read-only", "parent": "tidy", "allow": ["read"]}'
want 'one child may only read' '"directive":"read-only"'
send owner directive.open '{"id": "small-edit", "parent": "tidy", "allow": ["read", "write"], "budget": {"tokens": 1000}}'
want 'another may write' '"directive":"small-edit"'

spec='"workspace": "reference", "directive": "tidy", "drive": "manual"'
send owner task.submit '{"key": "tidy-notes", "objective": "Remove the marker", "land": "before-accept", '"$spec"'}'
want 'the task waits for its first step' '"reason":"step_needed"'
task='"task": "'$(field task)'"'

# Each step may cite the scheduler's decision. One that cites none is recorded as external.
send owner call.request '{'"$task"', "decision": '"$(field decision)"',
  "agent": ["sh", "-c", "echo Backups run every night. > notes.txt"]}'
want 'a stand-in for an agent proposes the text' '"changed":["notes.txt"]'
change='"change": "'$(field change)'"'
send owner claim.record '{'"$task"', "text": "The marker is gone."}'
want 'its claim is recorded' '"standing":"unresolved"'
send owner check.request '{'"$task"', "claim": '"$(last claims)"'}'
want 'a check passes on the proposal, and supports the claim' '"standing":"supported"'
first=$(last checks)

send owner action.request '{'"$task"', "key": "edit", "directive": "read-only"}'
want 'the edit is denied under the first child' '"reason":"capability"'
send owner task.wait '{'"$task"'}'
edit='{'"$task"', "key": "edit", "directive": "small-edit"}'
send owner action.request "$edit"
want 'it is applied under the second' '"effect":"observed"'
action=$(last actions)
send owner check.request '{'"$task"'}'
want 'a second check passes, on the observed state' '"reason":"approval_needed"'

send reviewer task.accept '{'"$task, $change"', "checks": ['"$first, $(last checks)"'], "action": '"$action"'}'
want 'reviewer accepts, citing both checks and the action' '"status":"completed"'
send owner action.request "$edit"
want 'the same request again is answered from the record' '"replayed":true'

files='"workspace": "reference", "files": {"notes.txt": "Backups run every night, twice."}'
send owner task.run '{"directive": "read-only", '"$files"'}'
want 'denied: the wrong grant' '"status":"denied"'

send owner task.submit '{'"$spec"', "files": {"later.txt": "proposed"}}'
task='"task": "'$(field task)'"'
send owner call.request '{'"$task"'}'
echo 'written meanwhile' >later.txt
send owner check.request '{'"$task"'}'
want 'stale: a check on a state that is gone' '"status":"stale"'

send owner task.submit '{"key": "tidy-notes", "objective": "Remove everything", "land": "before-accept", '"$spec"'}'
want 'conflict: a key reused for another instruction' '"status":"conflict"'
send owner task.run '{"directive": "tidy", "checks": [{"run": "kill -KILL $$"}], '"$files"'}'
want 'error: a check that crashes' '"reason":"check_error"'
send owner task.run '{"directive": "tidy", "workspace": "reference", "files": {"notes.txt": "[TODO]"}}'
want 'failed: a proposal that fails its check' '"reason":"check_failed"'
send owner task.run '{"workspace": "reference", "command": ["sh", "-c", "echo sent >> outbox.txt; kill -KILL $$"]}'
want 'unresolved: an effect followed by a crash' '"status":"unresolved"'
