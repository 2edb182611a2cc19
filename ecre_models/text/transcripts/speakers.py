"""Tell a speaker's name from a heading, or from the words before a colon in a sentence."""

from collections import Counter
from functools import lru_cache

import regex

_HEADING = regex.compile(
    r"""
      notes?|n\.?b\.?|p\.?s\.?|tips?|hint|warning|caution|update|edit|examples?|summary|verdict
    | overall|pros|cons|rating|title|subject|topic|date|time|place|location|source|tl;?dr
    | from|to|b?cc|by|sent|reply-to|attendees|present|agenda|action[ ]items|next[ ]steps
    | (?:step|chapter|part|figure|table|section|day|week|act|scene|item|option)[ ]\w+(?:[ ].*)?
    | abstract|background|methods?|results?|conclusions?|description|author|category|tags|status
    | introduction|overview|discussion|objectives?|references|contents|details|features|usage
    | (?:dis)?advantages|strengths|weaknesses|benefits|problem|solution|symptoms|treatment|causes?
    | ingredients|instructions|directions|parameters|returns|added|changed|fixed|removed
    | deprecated|improvements|bug[ ]?fixes|for[ ]example|e\.g\.|default|output|input
    | name|age|address|e-?mail|phone|price|product|review|food|quality|value|design|size|battery
    | (?:the[ ])?(?:good|bad)|chorus|verse(?:[ ]\d+)?|(?:mon|tues|wednes|thurs|fri|satur|sun)day
    | 注意?|[备備][注註]|註|提示|[标標][题題]|主[题題旨]|日期|[时時][间間]|地[点點]|[来來]源|作者
    | (?:[责責]任)?[编編][辑輯]|摘要|[优優缺特][点點]|[总總][结結评評]|[价價][格钱錢]|姓名|年[龄齡]
    | 地址|[电電][话話]|背景|[结結][果论論]|原[标標][题題]|[关關][键鍵][词詞字]|[发發寄收]件[人者]
    | [环環]境|服[务務]|口味|交通|位置|[设設]施|[卫衛]生|外[观觀]|建[议議]|原因|目的|方法|材料|做法
    | (?:\#+|\d\d?[.)])[ ].*|(?:\d\d?|[一二三四五六七八九十]+)[、．].*
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_INTRODUCES_A_QUOTATION = regex.compile(
    r"""
      .+[ ](?:said|says|asked|replied|wrote|added)
    | .+(?: [说說]道?|[问問答]道|表示|[认認][为為]|如下|[了瞭]解到|提醒|指出|介[绍紹]|[强強][调調]
          | 透露|回[应應]|[称稱] )
    """,
    regex.VERBOSE,
)
_CODE = regex.compile(
    r"""
      (?:\.\.|['#]).* | .*(?:[`={}]|\(\)).*
    | (?:def|class|for|while|if|elif|else|try|except|finally|with|async)(?:[ ].*)?
    """,
    regex.VERBOSE,
)
_ROLE = r"""(?i:
     speaker|operator|moderator|interview(?:er|ee)|reporter|presenter|narrator|caller|host|guest
    |customer|client|user|agent|assistant|representative|rep|support|service|staff|member|lead
    |manager|designer|engineer|officer|director|analyst|expert|advis[eo]r|chair|\w*man|participant
    |doctor|nurse|patient|therapist|teacher|student|witness|judge|voice|child|boy|girl)"""
_PERSON = regex.compile(
    rf"\p{{Lu}}\S*(?:[ ][\p{{Lu}}\d]\S*)+ | (?:.*[ ])?{_ROLE} | .*[人员員者师師生]\d*",
    regex.VERBOSE,
)
_PHRASE = regex.compile(r"\p{Lu}\p{Ll}*(?:[ ]\p{Ll}+)+")
_ASIDE = regex.compile(r"\s*[(（\[].*[)）\]]$")
_LOWER_CASE_WORD = regex.compile(r"(?:^|\s)(?!(?:and|of|the|for|at|de|van|von)\b)\p{Ll}+\b")
_MOST_WORDS_IN_ANY_CASE = 6


@lru_cache(1024)
def is_heading(label: str) -> bool:
    """Return whether a label is a usual heading, such as `Pros`, or is marked as one."""
    return bool(_HEADING.fullmatch(label))


@lru_cache(1024)
def can_be_a_name(label: str) -> bool:
    """Return whether a label is not a heading, code, a sentence or a phrase like `She said`."""
    others = _HEADING, _CODE, _INTRODUCES_A_QUOTATION
    return not (is_too_long(label) or any(other.fullmatch(label) for other in others))


def looks_like_a_person(label: str) -> bool:
    """Return whether a label is written as a full name, or ends in a role such as `manager`."""
    return bool(_PERSON.fullmatch(label))


def looks_like_a_topic(label: str) -> bool:
    """Return whether a label is a phrase such as `Typical salary`, which names no role."""
    return bool(_PHRASE.fullmatch(label)) and not looks_like_a_person(label)


def is_too_long(label: str) -> bool:
    """Return whether a label has many words, and is not capitalized as a display name is."""
    return len(label.split()) > _MOST_WORDS_IN_ANY_CASE and bool(_LOWER_CASE_WORD.search(label))


def speaker_of(label: str, uses: Counter[str | None]) -> str | None:
    """Return whom a label names, given how many lines have each label, or none.

    `Host (laughing)` is Host, if Host speaks. A lone `as follows` is part of a sentence.
    """
    if (bare := _ASIDE.sub("", label)) != label and uses[bare]:
        return bare
    words = label.split()
    wrapped = uses[None] and label[0].islower() and "".join(words).isalpha()
    is_prose = wrapped or (len(words) > 3 and words[-1].islower() and bare == label)
    return None if is_prose and uses[label] == 1 else label
