# A live command cannot be undone, so it is never run twice. If it dies half-way, the task is unresolved until
# someone runs `tenon reconcile`.
key: first-backup
objective: Back the notes up
command: [cp, notes.txt, notes.bak]
write: [notes.bak]
checks:
  - run: cmp notes.txt notes.bak
accept: auto
