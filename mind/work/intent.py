"""Tells a teammate's request for a change from praise, thanks and chatter, by the English wording of each clause."""

import re

_QUOTED = re.compile(r"(?m)^[ \t]*>.*\n?")
# Hidden text, commands for bots, mentions and emoji codes.
_NOISE = re.compile(r"(?ms)<!--.*?-->|^/[a-z-]+(?: [^\n]*)?$|(?:\b(?:cc|fyi)\W*)?@[\w/-]+|:[\w+-]+:")
_CLAUSE = re.compile(r"(?<=\?)|[.,;:!](?:\s|$)|\s[-\N{EN DASH}\N{EM DASH}]+\s|[\n()]|(?=\bbut\b)")
_APPROVAL = re.compile(
    r"\b(?:lgtm|sgtm|ship ?it|approv\w+|(?:looks?|seems?) (?:\w+ )?(?:good|great|fine|right|correct|"
    r"reasonable|sensible|ok))\b|\br\+"
)
_PRAISE = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|appreciated?|good|nice\w*|great|awesome|amazing|neat|perfect|excellent|love\w*|"
    r"i like|tidy|confirmed|verified|beautiful|"
    r"brilliant|cool|solid|elegant|impressive|wow|glad|happy|fine|works|makes sense|well done|merg\w+|"
    r"(?:much|way|lot) \w+er|(?:easier|cleaner|clearer|simpler|faster) .*now|clean (?:change|diff|fix|code|solution))\b"
    r"|^\W*(?:ok(?:ay)?|ack|yes|yep|agreed?|done|fixed|resolved|got it|ping|bump|hi|hey)(?: in \w+)?\W*$"
)
# Of the writer, of the past, or for another person. Such a clause may hold any word, and asks the agent for nothing.
_ASIDE = re.compile(
    r"^(?!.*(?:\?|\b(?:once|after|if|when) you (?!need|want|like)))"
    r"\W*(?:(?:i'll|i will|will|let me|i was|i had|i (?:didn't|did not|never) (?:know|realize|realise))\b"
    r"|(?:it|this|that) (?:has been|had|has \w+ed (?:me|us)|used to|was .* (?:for|since|before))\b)"
    r"|\b(?:thanks?|thank you|thx)(?: \w+){0,2} for\b"
    r"|\b(?:review this|(?:take|have) a look(?! at (?!(?:this|it)\W*$)))\b"
)
# These hold a word of _CUE, and are praise.
_HARMLESS = re.compile(
    r"\b(?:(?:no|nothing)(?: \w+){0,2} (?:needed|required|necessary|to (?:add|change|fix))"
    r"|no (?:\w+ )?(?:concerns?|issues?|problems?|objections?|comments?|notes?|nits?|changes?|complaints?|blockers?)"
    r"|(?:can't|cannot) wait|not bad|(?:please|we can|you can|let's) (?:go ahead and )?(?:merge|ship|land)"
    r"|(?:what|all) (?:we|i) (?:need|want)\w*|(?:once|when|after|if) (?:the )?(?:ci|checks|tests|build))\b"
)
_VERBS = (
    "add|adjust|align|apply|avoid|call|change|check|clarify|clean up|consider|convert|correct|cover|delete|describe|do|"
    "document|drop|ensure|explain|extract|fix|format|give|guard|handle|include|inline|keep|log|make|mention|move|pass|"
    "pin|put|raise|rebase|refactor|remember|remove|rename|reorder|replace|restore|return|reuse|revert|reword|rewrite|"
    "run|say|set|simplify|sort|split|squash|swap|switch|try|undo|update|use|validate|wrap|write"
)
_CUE = re.compile(
    r"\?|```suggestion|\bs/.+/|n't\b|\b(?:please|pls|plz|but|however|though|except|apart from|other than|modulo|nits?|"
    r"nitpick|should|must|needs?|ought|ha(?:ve|s) to|could|might|(?:can|would) (?:you|we)|i'd|i would|(?:would|'d) be|"
    r"let's|prefer|rather|instead|suggest\w*|maybe|perhaps|worth|before|once|after \w+ing|if|assuming|pending|"
    r"(?:approve|merge) (?:after|when) you \w+|as long as|minor|(?:i|we) want|"
    r"when .* (?:is|are) (?:gone|fixed|done|in)|duplicat\w+|provided|"
    r"not|missing|forgot|wrong|typo|broken|breaks|fails|crashes|leaks|unused|todo|too \w+)\b"
    rf"|(?:^|\b(?:just|and|also|then|only|now))[\s*-]*(?:{_VERBS})\b(?! (?:is|was|looks|works|passes)\b)"
)
_CODE = re.compile(r"`|\w_\w|\w\.\w{2}|\bline \d|\bstill\b|error\b")


def split_quotes(text: str) -> tuple[str, str]:
    """The writer's own words, and what they quote. A line in a code block is no quote."""
    parts = re.split(r"(?ms)(^```.*?^```)", text.replace("\r\n", "\n"))
    own = "".join(part if number % 2 else _QUOTED.sub("", part) for number, part in enumerate(parts))
    return own.strip(), "".join(line for part in parts[::2] for line in _QUOTED.findall(part)).strip()


def asks_for_a_change(text: str, verdict: str = "", *, may_be_an_answer: bool = False) -> bool:
    """A clause that is worded as a request counts. So does a plain statement, but beside an approval only one on code.

    `verdict` is a review's. With `may_be_an_answer` the agent has asked a question, which "OK, thanks" answers.
    """
    words = _NOISE.sub(" ", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    clauses = [_HARMLESS.sub("good", part) for part in _CLAUSE.split(words) if not _ASIDE.search(part)]
    if verdict == "CHANGES_REQUESTED" or any(map(_CUE.search, clauses)):
        return True
    statements = [part for part in clauses if re.search(r"[^\W\d]", part) and not _PRAISE.search(part)]
    is_on_code = any(_CODE.search(part) and not _APPROVAL.search(part) for part in statements)
    if is_on_code or verdict == "APPROVED" or _APPROVAL.search(words):
        return is_on_code
    # A few words beside praise are more of it.
    least = 5 if any(map(_PRAISE.search, clauses)) else 1
    return may_be_an_answer or any(len(part.split()) >= least for part in statements)
