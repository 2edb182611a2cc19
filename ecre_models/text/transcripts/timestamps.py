"""Patterns for the dates and times in transcripts and subtitles, for use in verbose mode."""

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"

DATE = rf"""(?:
      \d{{1,4}}[./年-][ ]?\d\d?[./月-][ ]?\d{{1,4}}[日.]?
    | {_MONTH}[ ]\d\d?(?:st|nd|rd|th)?(?:,?[ ]\d{{4}})?
    | \d\d?[ ]{_MONTH}[ ]\d{{4}}
    | Today | Yesterday | 今天 | 昨天
)"""

TIME = rf"""(?:
    (?:{DATE} ,? (?:[ ]at)? (?:\h{{1,2}}|T))?
    (?:(?:[上中下]午|凌晨|清晨|早上|傍晚|晚上)[ ]?)?
    \d\d?(?::\d\d|:\d:\d\d?|:\d\d:\d\d?)(?!\d|:\d) (?:[.,]\d+)?
    (?:Z | [+-]\d\d:?00(?<=T\S+) | \h?[AaPp](?:[Mm]\b|\.\h?[Mm]\.))?
)"""
"""A time of day or a position in a recording, with or without a date."""

STAMP = rf"(?:(?=[^:\r\n]{{1,32}}+:\d)[\[(（【]?{TIME}(?:[ ]?(?:-->|-|–)[ ]?{TIME})?[\])）】]?)"
"""A time or a range of times, with or without brackets."""
