"""What `commands.py` times. Each line has a command, its Python call, and its marks.

A command works in the folder `review`, unless it names another. The marks are:

model, real  it uses the stand-in, or a real model
untimed      it only prepares for a later line
quick        it is run three times, for the median
a number     past that many records, it is run only with --slow
"""

import shlex
from typing import NamedTuple


class Step(NamedTuple):
    line: str
    call: str
    marks: set[str]

    def fits(self, size: int) -> bool:
        return all(size <= int(mark) for mark in self.marks if mark.isdigit())

    @property
    def name(self) -> str:
        """The command, less the paths of its inputs."""
        words = shlex.split(self.line.partition(" --criteria")[0])
        return " ".join(word.rpartition("/")[2] for word in words if not word.endswith("}"))


def parse(table: str) -> list[Step]:
    rows = ([cell.strip() for cell in f"{line}||".split("|")] for line in table.strip().splitlines())
    return [Step(line, call, set(marks.split())) for line, call, marks, *_ in rows]


START = parse("""
init review --criteria {rules} --model stand-in {encrypt} | init
draft {inputs}/protocol.md                    | draft     | model
freeze                                        | freeze
import {inputs}/records.ris                   | import_files
import {inputs}/labels.csv --picked random    | import_files
split                                         | split
calibrate                                     | calibrate | model
evaluate                                      | evaluate  | model
study --seeds 1 --budgets 2 --no-label-style  | study     | model 10000
run --limit 500                               | run       | model
run                                           | run       | model 10000
""")

# These two are for a review in which every record has a prediction.
LOOK = parse("""
status                              | status        | quick
show                                | show          | quick
show record 1                       | show          | quick
show decision                       | show          | quick
""")

FULL = parse("""
artefact artefact.json              | save_artefact | model
doubts                              | doubts        | model
stopping                            | stopping
sample draw 200                     | draw_sample
sample extend 100                   | extend_sample
sample list                         | samples
review --no-student                 | review | 10000
duplicates list --merged            | records.duplicates:merged
duplicates undo 3                   | records.duplicates:undo
duplicates reject --all             | records.duplicates:reject
duplicates accept 2 3               | records.duplicates:accept
-C theirs import {inputs}/theirs.csv | import_files | untimed
merge theirs                        | merge
agreement                           | agreement
conflicts list                      | records.conflicts:listed
conflicts settle --latest           | records.conflicts:settle_by_latest
export out.csv                      | export
report report.html                  | report
bundle audit.zip                    | bundle
verify audit.zip --replay           | audit.verify:verify | model
identify                            | identify
bundle whole.zip --with-text        | bundle
restore whole.zip restored          | audit.restore:restore
doctor                              | doctor:examine | model
erase made-999 --yes                | erase
encrypt                             | encrypt
""")

SIMULATE = parse("""
init review --criteria {rules} --model stand-in {encrypt} | init | untimed 10000
import {inputs}/records.ris {inputs}/all.csv | import_files | untimed 10000
simulate --no-student               | simulate | 10000
simulate                            | simulate | model 1000
""")

TASK = parse("""
init review --criteria {rules} --model stand-in --task {kind} {encrypt} | init | untimed
import {sources}                    | import_files
calibrate --budget 1                | calibrate | model
evaluate                            | evaluate  | model
run                                 | run       | model
status                              | status
show record 1                       | show
export out.csv                      | export
report report.html                  | report
bundle audit.zip                    | bundle
verify audit.zip                    | audit.verify:verify
""")

REAL = parse("""
init review --criteria {rules} --model {model} --task {kind} {style} | init | untimed
import {sources}                    | import_files | untimed
run --json --limit {limit}          | run | real
""")

FIXED = parse("""
--help                              | | quick
demo --model stand-in               | | model
models add copy {gguf}              | models.library:add
models list                         | models.library:entries
models pull copy                    | models.library:pull
models remove copy                  | models.library:remove
""")

PREPARE = [step for step in START if step.call != "study" and "--limit" not in step.line]
ENCRYPT = FULL[-1:]
