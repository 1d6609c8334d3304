# A child can only narrow its parent. It inherits the check, and what it spends counts against both budgets.
id: notes-only
parent: nightly
holder: helper
write: [notes.txt]
budget: {turns: 5}
expires: 1h
