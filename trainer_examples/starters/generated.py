"""Made-up sentences about contracts, records and support tickets, with the kinds of value that Wikipedia lacks."""

import random
import re
import string
from collections.abc import Mapping, Sequence

from hf_psdc.model.examples import Entity, Example

# In a template, {kind} is an entity. In any text, (a|b) is a choice, # a digit, @ a capital and ~ a small letter.
_TEMPLATES = """\
This (Agreement|Lease|Amendment) is (made|entered into|dated) (on|as of) {date} between {company} and {company}.
{company} (the "Supplier"|as Lender|or its assignee) shall pay {amount} within {duration} of the invoice date.
Either party may terminate under {clause} on {duration} written notice to {email}.
Late payments bear interest at {percent} a year, capped at {amount}.
The {document} is governed by the laws of {place}, and expires on {date}.
Subject to {clause}, the {role} may assign the {document} to {company}.
(Signed|Approved|Witnessed) by {person}, {role}, on {date}.
Notices go to {address}, {place} {postcode}, for the attention of {person}.
Nothing in {clause} limits liability for fraud, or extends the term beyond {duration}.
(Invoice|Order|Claim|Policy) {identifier} for {amount} (was due|is payable|was refunded) on {date}.
Please (quote|use|mention) reference {identifier} when you (call|phone|text) {phone}.
hi, my order {identifier} (never arrived|came damaged), can u (call|reach) me on {phone} after {time}
(Name|Patient|Customer): {person}. (ID|Account|Record no.): {identifier}. (Born|Admitted|Since): {date}.
(Contact|From|Sent by): {person} <{email}> (Tel|Phone|Fax): {phone}
(Revenue|Net income|The loss) (rose|fell) {percent} to {amount} in the period to {date}, {company} said.
{company} (raised|borrowed|was fined) {amount}, about {percent} more than a year before.
The meeting with {person} moved from {date} to {date} at {time}.
We ship {quantity} of {goods} to {place} every {duration}.
(Add|Mix in|Use) {quantity} of {goods} and (wait|leave it) for {duration}.
The {part} (failed|overheated|was replaced) after {duration} at {quantity}.
Ticket {identifier}: {fault} in the {part} since the upgrade to {version}.
(Version|Release|Build) {version} fixes a {fault} in the {part}; see {link}.
At {time} the {part} on {identifier} reported a {fault}.
The {role} should (inspect|replace|clean) the {part} and the {part} before {date}.
A {age} (man|woman|patient) from {place} was seen on {date} and given {quantity} a day.
{person}, {age}, has worked as a {role} at {company} for {duration}.
Deliver to {person}, {address}, {postcode} {place}, before {time}.
Transfer {amount} to account {identifier} by {date}, or write to {email}.
(Details|Terms|The forms) are at {link} until {date}.
(Flight|Train|Shipment) {identifier} leaves {place} at {time} and takes {duration}.
wanted: {role} in {place}, {amount} a month, apply at {link}
The {goods} weighs {quantity} and sells for {amount}, down {percent}.
Keep a copy of the {document} for {duration}, as {clause} requires.
Thanks for your (patience|message), we will look into it as soon as we can.
The parties have read these terms, and agree to be bound by them.""".splitlines()

_MONTH = "(January|February|March|April|May|June|July|August|September|October|November|December|Jan|Sept.|Oct|Dec)"
_DAY, _YEAR = "(1|2|3|7|9|1#|2#|30)", "(199#|200#|201#|202#)"
_COUNT = "(2|3|5|1#|2#|4#|6#|1##|two|three|six|ten|thirty)"
_VALUES = {
    "date": [
        f"{_MONTH} {_DAY}, {_YEAR}",
        f"{_DAY} {_MONTH} {_YEAR}",
        f"{_DAY}(/|.|-)(03|07|11|12)(/|.|-){_YEAR}",
        f"{_YEAR}-(01|06|10)-(0|1|2)#",
        f"{_MONTH} {_YEAR}",
        "(next|last) (Monday|Friday|week|spring)",
    ],
    "time": ["(7|9|10|11):(00|15|30|4#)( am| pm|pm|)", "(1#|2#):(0|3|5)#", "(noon|midnight|6pm|8 a.m.)"],
    "duration": [f"{_COUNT} (days|business days|weeks|months|years|minutes|hours)"],
    "amount": ["($|£|€|USD |EUR )(1#|4##|2,###|75,000|9#.##|3.# million|1#bn)", "(5#|2##|1#,000) (euros|dollars|GBP)"],
    "percent": ["(2|1#|4#|3.#|0.##)(%| %| percent| per cent)"],
    "quantity": ["(2|1#|5##|0.#|3.#)( |)(kg|mg|ml|g|litres|tonnes|rpm|°C|V|mm|km/h|GB|psi)"],
    "identifier": ["@@(-|/|)####(-@|##|)", "@@@-20##-#####", "########", "@#@##@#", "@@## #### #### ##", "~~~-~#~##"],
    "email": ["(info|legal|billing|a.~~~~|~~~~_##)&(example|mail.example|~~~~~.example).(com|org|net)"],
    "phone": ["(+1 |+44 |)(2##|7##)(-| )555(-| )01##", "0#### ######"],
    "link": ["(https://|www.|)example.(com|org)/(docs|help|jobs|~~~~)(/###|.html|)"],
    "postcode": ["#####", "@@# #@@"],
    "address": ["(4|1#|2##) (High|Station|Mill|Oak|Harbour|King|Lincoln) (Street|Road|Ave.|Lane)(, Suite ##|)"],
    "age": ["(1|2|4|6|7)#(-year-old| years old)"],
    "version": ["(v|)#.(#|1#)(.#|-rc#|)"],
    "clause": ["(Section|Clause|Article|paragraph) (#|1#).#", "(Schedule|Exhibit|Annex) @"],
    "document": ["(purchase order|service agreement|licence|lease|guarantee|statement of work|privacy policy|deed)"],
    "role": ["(senior |assistant |chief |)(engineer|nurse|accountant|site manager|buyer|contractor|data analyst)"],
    "goods": ["(olive oil|steel wire|brown sugar|copy paper|cement|fresh basil|cotton yarn|resin|plain flour)"],
    "part": [
        "(hydraulic|fuel|cooling|rear|main|pressure) (pump|valve|sensor|bearing|filter|fan)",
        "(load balancer|query planner|message queue|cache|disk controller|login page|parser|scheduler)",
    ],
    "fault": ["(memory leak|race condition|timeout|short circuit|buffer overflow|hairline crack|deadlock|power loss)"],
}
_SYMBOLS = {"#": string.digits, "@": string.ascii_uppercase, "~": string.ascii_lowercase, "&": "@"}


def _expand(pattern: str, rng: random.Random) -> str:
    chosen = re.sub(r"\(([^()]*)\)", lambda choice: rng.choice(choice[1].split("|")), pattern)
    return "".join(rng.choice(_SYMBOLS.get(character, character)) for character in chosen)


def generate(count: int, names: Mapping[str, Sequence[str]], rng: random.Random) -> list[Example]:
    """`count` examples. `names` lists mentions for the kinds `person`, `company` and `place`."""
    examples: list[Example] = []
    for _ in range(count):
        text, entities = "", []
        for index, part in enumerate(re.split(r"[{}]", rng.choice(_TEMPLATES))):
            if index % 2:
                value = rng.choice(names[part]) if part in names else _expand(rng.choice(_VALUES[part]), rng)
                entities.append(Entity(start=len(text), end=len(text) + len(value), label=part))
                text += value
            else:
                text += _expand(part, rng)
        examples.append({"text": text, "entities": entities})
    return examples
