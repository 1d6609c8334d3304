# With a key, running this again is answered from the record.
key: add-schedule
objective: Write down the backup schedule
files:
  schedule.txt: |
    02:00 every night
checks:
  - {file: schedule.txt, contains: every night}
accept: auto
