# The agent works in a private copy. Its change waits for `tenon accept`.
objective: Remove the marker from the notes
write: [notes.txt]
checks:
  - run: "! grep -F '[TODO]' notes.txt"
tries: 2

# A real one is [claude, -p], for example. This stand-in forgets the marker until a failed check shows it.
agent:
  - sh
  - -c
  - |
    if grep -qs TODO "$TENON_FEEDBACK"; then
      echo 'Backups run every night.' > notes.txt
    else
      echo 'Backups run every night. [TODO]' > notes.txt
    fi
