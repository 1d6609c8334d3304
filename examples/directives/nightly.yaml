# For eight hours, bot may change text files. Whoever opens this accepts its changes.
id: nightly
objective: Keep the notes tidy
holder: bot
allow: [read, write, execute, accept]
write: ["**/*.txt"]
protect: [LICENSE.txt]
protect_existing: [archive] # it may add to the archive, and rewrite none of it
checks:
  - {file: notes.txt, lacks: "[TODO]"}
budget: {turns: 20, tokens: 200000}
expires: 8h
