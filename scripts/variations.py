"""Varies the tagger's training sentences anew for each epoch."""

import re
from collections import defaultdict

from sentences import TAGGED, Sentence, read_sentences

from affordance.language.lexicon import slips

SCRIPTS = [(0x4E00, 0x9FA5), (0x3041, 0x3096), (0xAC00, 0xD7A3), (0x430, 0x44F), (0x627, 0x63A)]


def varied(sentences, vocabulary, draw):
    """With some names, looks and verbs swapped, looks and asides added, and small words lost."""
    found, asides = defaultdict(list), [one.markup for one in read_sentences("asides")]
    for sentence in sentences:
        for tag, text in TAGGED.findall(sentence.markup):
            found[tag].append(text)
    names = [name for entry in vocabulary.table for name in entry.names]
    looks, verbs = [text for text in found["attr"] if " " not in text], sorted(vocabulary.verbs)
    pools = {
        **dict.fromkeys(("obj", "notobj"), found["obj"] + names),
        **dict.fromkeys(("attr", "notattr"), found["attr"] + found["notattr"]),
        **dict.fromkeys(("part", "avoid"), found["part"] + found["avoid"]),
        "ref": found["ref"] + found["obj"][::4],
    }

    def swapped(match):
        (tag, text), markup = match.groups(), match.string
        if tag in pools and draw.random() < 0.25:
            text = draw.choice(pools[tag])
        # Beside a patient, the verb decides which noun is asked for.
        elif tag == "act" and markup.count("{act") == 1 and "{on:" not in markup:
            text = draw.choice(verbs) if text in vocabulary.verbs and draw.random() < 0.2 else text
        if tag == "obj" and markup[: match.start()].endswith("the ") and draw.random() < 0.06:
            return f"{{attr:{draw.choice(looks)}}} {{obj:{text}}}"
        return f"{{{tag}:{text}}}"

    for sentence in sentences:
        markup = TAGGED.sub(swapped, sentence.markup.lower())
        for pattern, chance in (",", 0.1), (r"(?<=\} )the (?=\{(obj|on|attr))", 0.05):
            markup = re.sub(pattern, "", markup) if draw.random() < chance else markup
        if len(markup) < 100 and not markup.startswith("{extra") and draw.random() < 0.12:
            markup = draw.choice(asides).replace("…", markup.rstrip(".?!"))
        yield Sentence(markup)


def short(vocabulary, draw):
    """The table's words on their own, and text in scripts that are not read."""
    names = [name for entry in vocabulary.table for name in entry.names]
    actions = [*vocabulary.actions, *vocabulary.synonyms]
    lines = [f"{{act:{a}}}" for a in draw.sample([a for a in actions if " " not in a], 400)]
    lines += [f"{draw.choice(['', 'the '])}{{obj:{name}}}" for name in draw.sample(names, 900)]
    lines += [f"the {{part:{part.name}}}" for part in draw.sample(vocabulary.parts, 80)]
    for entry in draw.sample([entry for entry in vocabulary.table if entry.parts[1:]], 400):
        part, name = f"{{part:{draw.choice(entry.parts).name}}}", draw.choice(entry.names)
        forms = f"the {part} of the {{obj:{name}}}", f"{{obj:{name}}} {part}"
        lines.append(forms[draw.random() < 0.4])
    for first, last in SCRIPTS * 15:
        letters = [chr(draw.randint(first, last)) for _ in range(draw.randint(2, 14))]
        text = "".join(letter + " " * (draw.random() < 0.15) for letter in letters)
        lines.append(f"{{extra:{text}}}")
    return map(Sentence, lines)


def mistyped(word, draw):
    """Seldom: the word with one slip."""
    if len(word) < 4 or not word.isalpha() or draw.random() > 0.02:
        return word
    texts, costs = zip(*slips(word), strict=True)
    weights = [
        20**-cost * (1 if len(t) <= len(word) else 0.1)
        for t, cost in zip(texts, costs, strict=True)
    ]
    return draw.choices(texts, weights)[0]
