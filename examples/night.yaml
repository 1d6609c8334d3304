# A night's work on a handbook: a chain (outline, backups, proofread) and a diamond (outline, backups and restores, index).
# In the morning, one tenon accept lands it all.
id: handbook
jobs: 2
budget: {turns: 20}
checks:
  - run: "! grep -r TODO handbook"
write: [handbook]

# The agent is a script that does what its objective says. Put your own here, such as [claude, -p].
agent:
  - sh
  - -ec
  - |
    case $TENON_OBJECTIVE in
    Outline*) mkdir handbook && echo '# Handbook' > handbook/title.md ;;
    Proofread*) text=$(sed s/evry/every/ handbook/backups.md) && echo "$text" > handbook/backups.md ;;
    *backups) { cat handbook/title.md; echo 'Backups run evry night.'; } > handbook/backups.md ;;
    *restores) { cat handbook/title.md; echo 'Restores are tested monthly.'; } > handbook/restores.md ;;
    Index*) ls handbook/backups.md handbook/restores.md > handbook/index.md ;;
    esac

tasks:
  - {key: outline, objective: Outline the handbook}
  - {key: backups, objective: Write the page on backups, after: [outline]}
  - {key: restores, objective: Write the page on restores, after: [outline]}
  - key: proofread
    objective: Proofread the page on backups
    after: [backups]
    checks: [{file: handbook/backups.md, contains: every night}]
  - {key: index, objective: Index the pages, after: [backups, restores]}
