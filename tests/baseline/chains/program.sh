# Written against the command line of release 0.2. It runs in a copy of `data`, and prints `printed.txt`.
set -eu
stook select rows.jsonl --filter 'id in (3, 4)' --columns 'id, hash(text) % 1000 AS share'
stook take rows.jsonl --columns id,text --ids 7,-1
stook classify rows.jsonl --model model.ftz --labels odd --threshold 0.9 --rejected others \
    then decontaminate --against quiz.jsonl --min-words 2 \
    then clean --rules code --redact email \
    then dedup --column text --method minhash --unit chars --normalize=false \
    then sample --by rows --sizes 3 --shuffle --seed 3 \
    then assign --model model \
    then select --columns id,label,partition \
    then scan
stook stats rows.jsonl --group-by lang --tokenizer bytes --output groups.csv >/dev/null
stook scan groups.csv --columns lang,rows,bytes,tokens
stook pack rows.jsonl --tokenizer bytes --layout litdata --shuffle --seed 3 --output shards
stook scan shards --limit 2
stook load rows.jsonl --tokenizer bytes --seq-len 4 --samples 9 --steps 1 --save-state state.json
cat state.json state.json >states.json
stook load rows.jsonl --tokenizer bytes --seq-len 4 --samples 9 --steps 1 --state states.json
