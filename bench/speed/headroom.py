"""Times Headroom's TextCrusher on the inputs given as JSON on stdin, and prints the median milliseconds of each."""

import json
import statistics
import sys
import timeit

from headroom.transforms.text_crusher import TextCrusher


def measure_median_ms(text: str, task: str) -> float:
    crusher = TextCrusher()
    seconds = timeit.repeat(lambda: crusher.compress(text, context=task, target_ratio=0.25), number=1, repeat=7)
    return 1000 * statistics.median(seconds)


print(json.dumps([measure_median_ms(sample["text"], sample["task"]) for sample in json.load(sys.stdin)]))
