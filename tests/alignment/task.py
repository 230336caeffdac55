"""A made-up language pair whose links are known."""

import random


def known_links(count, seed=0):
    """Pairs with their links. Neighbours swap, `the` has no translation, and some words become two."""
    rng, rows = random.Random(1), []
    names = ["".join(rng.choices(letters, k=6)) for letters in ["abcdefgh"] * 40 + ["бгджзклм"] * 45]
    lexicon = {word: names[40 + n : 41 + n] + names[80 + n : 81 + n] for n, word in enumerate(names[:40])}
    rng.seed(seed)
    for _ in range(count):
        words = rng.sample(list(lexicon), rng.randint(3, 8))
        words.insert(rng.randrange(len(words)), "The")
        order = list(range(len(words)))
        place = rng.randrange(len(words) - 1)
        order[place : place + 2] = place + 1, place
        made = [(index, part) for index in order for part in lexicon.get(words[index], [])]
        links = sorted((index, position) for position, (index, _) in enumerate(made))
        rows.append((" ".join(words), " ".join(part for _, part in made), links))
    return rows


def write_task(folder, rows):
    (folder / "pairs.txt").write_text("".join(f"{s} ||| {t}\n" for s, t, _ in rows), encoding="utf-8")
    (folder / "gold").write_text("".join(" ".join(f"{i}-{j}" for i, j in links) + "\n" for *_, links in rows))
    return folder / "pairs.txt", folder / "gold"


def parse(output):
    return [[tuple(map(int, link.split("-"))) for link in line.split()] for line in output.splitlines()]
