"""Makes YAML, JSON, dotenv and INI files as people type them, each with the values that it means."""

import dataclasses
import json
import random

# Neither can occur in base64. Each secret and each comment has one, with a number.
SECRET, NOTE = "s_e_c_", "n_o_t_e_"
MARK = "m_a_r_k"
# By the name of the folder whose creation rule has it.
SETTINGS = {
    "all": "unencrypted_suffix: _unencrypted",
    "keys": "encrypted_regex: _key$",
    "marked": f"encrypted_comment_regex: {MARK}",
    "unmarked": f"unencrypted_comment_regex: {MARK}",
}
WORDS = ["a", "two words", "é😀", "x=y==", "a:b", "http://h/p?q=1", "100%", "$HOME", "a,b", "[x]", "{y}", "it's", "-"]
AWKWARD = ["#", " # ", ";", " ; ", '"', "\\", "\\n", "`", ": ", "  ", "\t"]


@dataclasses.dataclass
class TypedFile:
    name: str
    text: str
    values: dict
    # The words that must not stand in the encrypted file.
    secrets: list


class Writer:
    """`setting` is a key of SETTINGS. The names at the top start with `prefix`, so that files can be merged."""

    def __init__(self, chance, setting, prefix):
        self.chance, self.setting, self.prefix = chance, setting, prefix
        self.count, self.secrets = 0, []

    def maybe(self, odds):
        return self.chance.random() < odds

    def number(self):
        self.count += 1
        return self.count

    def word(self, hidden):
        word = f"{SECRET}{self.number()}_"
        if hidden:
            self.secrets.append(word)
        return word

    def text(self, hidden, pieces=WORDS + AWKWARD):
        """A string that starts and ends with a word."""
        middle = "".join(self.chance.choices(pieces, k=self.chance.randint(0, 2)))
        return self.word(hidden) + (middle + self.word(hidden) if middle else "")

    def note(self):
        word = f"{NOTE}{self.number()}_"
        return self.chance.choice(["", " ", "  "]) + word + self.chance.choice(["", " a=b", " [x]", " it's: #1"])

    def entry(self, hidden, is_first=False, may_mark=True):
        """A name, whether a comment marks it, and whether what is under it must be encrypted."""
        name = f"{self.prefix}_{self.number()}"
        chosen = not is_first and self.maybe(0.25)
        if self.setting == "all":
            return name + ("_unencrypted" if chosen else ""), False, hidden and not chosen
        if self.setting == "keys":
            return name + ("_key" if chosen or is_first else ""), False, hidden or chosen or is_first
        if self.setting == "marked":
            marked = may_mark and (chosen or is_first)
            return name, marked, hidden or marked
        return name, may_mark and chosen, hidden and not (may_mark and chosen)

    def hides_by_default(self):
        return self.setting in ("all", "unmarked")

    def gap(self, indent="", signs="#"):
        """Comments and blank lines, as they stand between entries."""
        kinds = self.chance.choices("-nb", [6, 3, 2], k=3)
        return [
            f"{indent}{self.chance.choice(signs)}{self.note()}" if kind == "n" else "" for kind in kinds if kind != "-"
        ]

    def remark(self, marked=False, signs="#"):
        if marked:
            return f" # {MARK}"
        return f"{self.chance.choice([' ', '  '])}{self.chance.choice(signs)} {self.note()}" if self.maybe(0.25) else ""


class YamlWriter(Writer):
    def simple(self, hidden):
        """A scalar on one line, which may stand in brackets too."""
        kind = self.chance.randrange(8)
        if kind == 0:
            return self.chance.choice([("1", 1), ("0x1F", 31), ("1.50", 1.5), ("true", True), ("~", None), ('""', "")])
        if kind == 1:
            return self.chance.choice([("'007'", "007"), ('"yes"', "yes"), ("-9223372036854775807", -(2**63) + 1)])
        if kind < 4:
            word = self.text(hidden, [" ", "é", "=", "/"])
            return word, word
        value = self.text(hidden)
        return (json.dumps(value, ensure_ascii=False) if kind < 6 else "'" + value.replace("'", "''") + "'"), value

    def scalar(self, indent, hidden, remark):
        """What follows a colon or a dash."""
        one, two = self.word(hidden), self.word(hidden)
        inner = indent + "  "
        forms = [
            (f" |{remark}\n{inner}{one}\n\n{inner}# {two}", f"{one}\n\n# {two}\n"),
            (f" >-{remark}\n{inner}{one}\n{inner}{two}", f"{one} {two}"),
            (f" {one}\n{inner}{two}{remark}", f"{one} {two}"),
            (f' "{one}\n{inner}{two}\\n"{remark}', f"{one} {two}\n"),
            (f"{remark}\n{inner}{one}", one),
            (remark, None),
        ]
        if self.maybe(0.3):
            return self.chance.choice(forms)
        written, value = self.simple(hidden)
        return f" {written}{remark}", value

    def brackets(self, indent, hidden, depth=0):
        items = [
            self.brackets(indent, hidden, 1) if depth == 0 and self.maybe(0.15) else self.simple(hidden)
            for _ in range(self.chance.randint(0, 3))
        ]
        names = [f"f{number}" for number in range(len(items))] if self.maybe(0.4) else None
        parts = [f"{names[at]}: {text}" if names else text for at, (text, _) in enumerate(items)]
        body = ", ".join(parts)
        if self.maybe(0.3):
            inner = indent + "  "
            lines = [line for part in parts for line in [*self.gap(inner), f"{inner}{part},{self.remark()}"]]
            body = "\n".join([self.remark(), *lines, *self.gap(inner), inner])
        values = [value for _, value in items]
        return (f"[{body}]", values) if names is None else (f"{{{body}}}", dict(zip(names, values, strict=True)))

    def value(self, indent, hidden, remark, depth, under_key):
        kind = self.chance.randrange(10 if depth < 3 else 7)
        if kind < 5:
            return self.scalar(indent, hidden, remark)
        if kind < 7:
            text, value = self.brackets(indent, hidden)
            return f" {text}{remark}", value
        is_list = kind == 7
        inner = indent + self.chance.choice(["  ", "    ", *([""] if is_list and under_key else [])])
        if not under_key and not remark:
            inner = indent + "  "
            lines, value = self.block(inner, hidden, depth + 1, is_list)
            text = "\n".join(lines)
            return (f" {text.lstrip()}" if lines[0].strip() else f"\n{text}"), value
        lines, value = self.block(inner, hidden, depth + 1, is_list)
        return remark + "\n" + "\n".join(lines), value

    def block(self, indent, hidden, depth, is_list):
        lines, values = [], {}
        for turn in range(self.chance.randint(1, 3 if depth else 5)):
            is_first = depth == turn == 0
            name, marked, hides = self.entry(hidden, is_first, may_mark=not is_list)
            hides = hidden if is_list else hides
            above = marked and (is_first or self.maybe(0.5))
            lines += self.gap(indent) + ([f"{indent}# {MARK}"] if above else [])
            remark = self.remark(marked and not above)
            word = self.word(hides)
            text, values[name] = (
                (f" {word}{remark}", word) if is_first else self.value(indent, hides, remark, depth, not is_list)
            )
            lines.append(indent + ("-" if is_list else f"{name}:") + text)
        return lines + self.gap(indent), list(values.values()) if is_list else values

    def file(self):
        lines, values = self.block("", self.hides_by_default(), 0, False)
        if self.maybe(0.15):
            word = self.word(self.setting == "all")
            lines += [f"base: &base{self.remark()}", f"  a: {word}", f"copy: *base{self.remark()}"]
            values |= {"base": {"a": word}, "copy": {"a": word}}
        start = [*self.gap(), "---" + self.remark()] if self.maybe(0.2) else []
        return "\n".join(start + lines) + "\n", values


class JsonWriter(Writer):
    def value(self, hidden, depth):
        kind = self.chance.randrange(8 if depth < 3 else 6)
        if kind == 0:
            return self.chance.choice([0, -7, 1.5, 2**53, True, False, None, "", [], {}])
        if kind == 1 and hidden:
            return 2**62 + 1
        if kind < 6:
            return self.text(hidden, [*WORDS, *AWKWARD, "\n", "\r\n", "\u2028"])
        return [self.value(hidden, depth + 1) for _ in range(3)] if kind == 6 else self.members(hidden, depth + 1)

    def members(self, hidden, depth):
        entries = [self.entry(hidden, depth == turn == 0) for turn in range(self.chance.randint(1, 4))]
        values = {name: self.value(hides, depth) for name, _, hides in entries}
        return values if depth else values | {entries[0][0]: self.word(True)}

    def file(self):
        values = self.members(self.hides_by_default(), 0)
        indent = self.chance.choice([None, 2, 4, "\t"])
        return json.dumps(values, indent=indent, ensure_ascii=self.maybe(0.5)) + "\n", values


class DotenvWriter(Writer):
    def value(self, hidden):
        kind = self.chance.randrange(7)
        if kind < 3:
            value = self.text(hidden, [*WORDS, "#", ";", '"', "\\", "\\n", "`"])
            return value, value
        if kind == 3:
            value = self.text(hidden, [*AWKWARD, "\n"])
            return f"'{value}'", value
        if kind == 4:
            value = f"{self.word(hidden)}\n{self.word(hidden)}=="
            return f'"{value}"', value
        value = self.text(hidden, [*WORDS, *AWKWARD, "\n"]) if kind == 5 else ""
        return json.dumps(value, ensure_ascii=False) if value or self.maybe(0.5) else "", value

    def file(self):
        lines, values = [], {}
        for turn in range(self.chance.randint(1, 6)):
            name, marked, hides = self.entry(self.hides_by_default(), turn == 0)
            above = marked and self.maybe(0.5)
            lines += self.gap(self.chance.choice(["", "", "", "  "])) + ([f"# {MARK}"] if above else [])
            written, values[name] = (self.word(hides),) * 2 if turn == 0 else self.value(hides)
            start, sign = self.chance.choice(["", "", "", "export ", "  "]), self.chance.choice(["=", "=", "=", " = "])
            lines.append(f"{start}{name}{sign}{written}{self.remark(marked and not above)}")
        return "\n".join(lines + self.gap()) + "\n", values


class IniWriter(Writer):
    def value(self, indent, hidden):
        """As it is written, what it means, and whether a comment may follow."""
        one, two = self.word(hidden), self.word(hidden)
        bare = self.text(hidden, [*WORDS, "#", ";", '"', "\\", "`"])
        forms = [
            (f'"{one}"', f'"{one}"', True),
            (f"'{one} ; {two}'", f"'{one} ; {two}'", True),
            (f"`{one} # {two} `", f"{one} # {two} ", True),
            (f'"""{one}\n{two}=="""', f"{one}\n{two}==", True),
            (f'"{one}\n{two}=="', f'"{one}\n{two}=="', True),
            (f"{one}\n{indent}    {two}==", f"{one}\n{two}==", False),
            (f"{one} \\\n{indent}    {two}", f"{one} {two}", False),
            (f"#{one}", f"#{one}", True),
            (f"{one}\\", f"{one}\\", True),
            ("", "", True),
        ]
        return self.chance.choice(forms) if self.maybe(0.5) else (bare, bare, True)

    def file(self):
        lines, values = [], {"DEFAULT": {}}
        indent, sign = self.chance.choice(["", "", "  ", "\t"]), self.chance.choice([" = ", "=", ": "])
        for turn in range(self.chance.randint(1, 3)):
            section, _, in_section = self.entry(self.hides_by_default(), is_first=turn == 0 and self.setting == "all")
            if turn == 0 and self.maybe(0.2):
                section, in_section = "DEFAULT", self.hides_by_default()
            else:
                lines += [*self.gap(signs="#;"), f"[{section}]{self.remark(signs='#;')}"]
            entries = values.setdefault(section, {})
            for place in range(self.chance.randint(0 if turn else 1, 4)):
                name, _, hides = self.entry(in_section, turn == place == 0)
                is_first = turn == place == 0
                written, entries[name], is_open = (
                    (*(self.word(hides),) * 2, True) if is_first else self.value(indent, hides)
                )
                remark = self.remark(signs="#;") if is_open else ""
                lines += [*self.gap(indent, "#;"), f"{indent}{name}{sign}{written}{remark}"]
        return "\n".join(lines + self.gap(signs="#;")) + "\n", values


WRITERS = {"yaml": YamlWriter, "json": JsonWriter, "env": DotenvWriter, "ini": IniWriter}


def typed_file(seed):
    """The same file for the same seed, in a folder named after its setting."""
    chance = random.Random(seed)
    ending = chance.choice(["yaml", "yaml", "json", "env", "ini"])
    setting = chance.choice(["all", "all", "keys", *(["marked", "unmarked"] if ending in ("yaml", "env") else [])])
    writer = WRITERS[ending](chance, setting, f"n{seed}")
    text, values = writer.file()
    if setting == "all" and "_unencrypted" not in text:
        writer.secrets.append(NOTE)
    if ending != "yaml" and chance.random() < 0.1:
        text = text.removesuffix("\n")
    if chance.random() < 0.15:
        text = text.replace("\n", "\r\n")
    if chance.random() < 0.1:
        text = "\ufeff" + text
    return TypedFile(f"{setting}/{seed}.{ending}", text, values, writer.secrets)
