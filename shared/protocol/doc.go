// Package protocol defines what travels between Tenon and its users: requests, results, events, subjects and limits.
//
// A request is one JSON object sent to a subject under "tenon.req.". Its reply is the verb's own reply type, or a
// [Refusal]. An [Event] is one line of the ledger.
//
// This package is public API. Names and JSON fields are added but never removed or given another meaning, so a
// reader must ignore fields, kinds and reasons that it does not know.
package protocol
