"""Makes up a small web crawl for the tutorials, the same on every run: python make_pages.py FOLDER

Like a real crawl, it has articles in two languages, copies of them on other sites, error pages, shop listings and spam.
"""

import json
import random
import sys
from pathlib import Path

PAGES = 2000
# For each language, the forms of a sentence, and the words that fill them.
SENTENCES = {
    "en": [
        "The {quality} {person} {did} a {thing} {place} {time}.",
        "Every {person} knows that a {quality} {thing} has to be {done} {place}.",
        "A {person} with a {thing} {did} the {quality} {thing} {time}.",
        "It was the {person} who {did} our {thing} and the {thing} {place}.",
        "Some {quality} {person} {did} the {thing} of the {person} {time}.",
        "They have {done} this {thing} {place}, and {done} that {thing} {time}.",
    ],
    "de": [
        "Der {quality} {person} hat {time} {place} einen {thing} {done}.",
        "Jeder {person} weiß, dass der {quality} {thing} {place} {done} wurde.",
        "Ein {person} hat den {thing} {done} und {time} den {thing} {done}.",
    ],
}
WORDS = {
    "en": {
        "person": "farmer,baker,miller,teacher,sailor,doctor,painter,carpenter,shepherd,gardener,driver,weaver",
        "quality": "small,large,quiet,strange,famous,new,tall,plain,fine,heavy,good,lonely",
        "thing": "cart,basket,ladder,boat,table,lantern,barrel,wheel,fence,clock,bench,plough,window,saddle",
        "did": "found,sold,painted,repaired,borrowed,carried,built,lost,bought,cleaned,moved,weighed",
        "done": "found,sold,painted,repaired,stored,washed,built,hidden,bought,checked,moved,measured",
        "place": "near the river,in the barn,at the market,behind the mill,by the road,in town,outside,at home",
        "time": "yesterday,last spring,before dawn,after the harvest,on Monday,in winter,at noon,long ago",
    },
    "de": {
        "person": "Bäcker,Müller,Lehrer,Fischer,Arzt,Maler,Tischler,Schäfer,Gärtner,Fahrer",
        "quality": "kleine,große,stille,berühmte,neue,alte,schwere,gute",
        "thing": "Wagen,Korb,Tisch,Zaun,Pflug,Sattel,Eimer,Schrank,Stuhl,Ofen",
        "done": "gefunden,verkauft,bemalt,repariert,geliehen,gebaut,gekauft,gewogen",
        "place": "am Fluss,in der Scheune,auf dem Markt,hinter der Mühle,im Dorf,zu Hause",
        "time": "gestern,im Frühling,nach der Ernte,am Montag,im Winter,vor Jahren",
    },
}
rng = random.Random(0)


def word(kind: str, language: str = "en") -> str:
    return rng.choice(WORDS[language][kind].split(","))


def sentence(language: str) -> str:
    text = rng.choice(SENTENCES[language])
    for kind in WORDS[language]:
        while "{" + kind + "}" in text:
            text = text.replace("{" + kind + "}", word(kind, language), 1)
    return text


def article(language: str) -> str:
    paragraphs = [" ".join(sentence(language) for _ in range(3)) for _ in range(rng.randint(4, 8))]
    return "\n".join(paragraphs)


def english_page() -> str:
    """An article between a menu and a notice. Some also have an address."""
    lines = ["Home", "Archive", article("en")]
    if rng.random() < 0.2:
        lines.append(f"Write to {word('person')}@village.example, or visit 203.0.113.{rng.randint(1, 254)} for more.")
    return "\n".join([*lines, "This site uses cookies to count its visitors."])


def crawl() -> list[dict[str, str]]:
    kinds = ["news", "mirror", "nachrichten", "broken", "shop", "spam"]
    news = [english_page()]
    pages = [{"url": "https://news.example/0", "text": news[0]}]
    for number, kind in enumerate(rng.choices(kinds, weights=[50, 15, 20, 6, 5, 4], k=PAGES - 1), start=1):
        if kind == "news":
            text = english_page()
            news.append(text)
        elif kind == "mirror":
            text = f"{rng.choice(news)}\nThis copy was made by the {word('person')} {word('time')}."
        elif kind == "nachrichten":
            text = article("de")
        elif kind == "broken":
            text = "Sorry, the page that you asked for was not found."
        elif kind == "shop":
            offers = [f"- {word('quality')} {word('thing')}, {word('done')} {word('time')}" for _ in range(15)]
            text = "\n".join(offers)
        else:
            text = f"Buy the best {word('thing')} that money can buy today!\n" * 20
        pages.append({"url": f"https://{kind}.example/{number}", "text": text})
    return pages


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python make_pages.py FOLDER")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "crawl.jsonl").write_text("".join(json.dumps(page) + "\n" for page in crawl()))
