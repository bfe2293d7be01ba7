"""Made-up content for every app: the people, jobs and notes of the Fernhill community workshop."""

from typing import NamedTuple

ORGANIZATION = "Fernhill Workshop"
PASSWORD = "walnut-lantern-47"


class Person(NamedTuple):
    login: str
    name: str

    @property
    def email(self) -> str:
        return f"{self.login}@fernhill.example"


class Job(NamedTuple):
    area: str
    title: str
    text: str
    author: Person


class Note(NamedTuple):
    area: str
    title: str
    text: str


PEOPLE = [
    Person("mara", "Mara Okafor"),
    Person("tomas", "Tomas Lindqvist"),
    Person("priya", "Priya Raman"),
    Person("jonah", "Jonah Whitlock"),
    Person("ines", "Ines Carvalho"),
    Person("kenji", "Kenji Morita"),
]
OWNER = PEOPLE[0]
AREAS = ["Woodshop", "Pottery", "Bicycles", "Garden"]
LABELS = ["repair", "safety", "supplies", "idea", "urgent"]
REPLIES = [
    "I saw the same thing on Tuesday evening.",
    "The part is ordered, and should be here next week.",
    "I can take this on Saturday if someone lets me in.",
    "Let us agree on the cost at the next members' meeting.",
    "There is a spare in the store room, on the top shelf.",
    "I have put up a sign until this is sorted out.",
    "Thank you. That worked when I tried it this morning.",
]

_JOBS = """\
Woodshop | Band saw blade drifts to the left | Cuts wander by 3 mm over a metre, even with a new blade.
Pottery | Kiln stops short of cone 6 | The last two firings ended 40 degrees too low.
Bicycles | Truing stand is out of centre | Wheels built on it sit 2 mm towards the drive side.
Garden | Water butt leaks at the tap | It loses about a bucket a day, and the path stays wet.
Woodshop | Order more sandpaper | We are down to the last box of 120 grit discs.
Pottery | Label the glaze buckets | Three buckets have lost their labels, and two look alike.
Bicycles | Sort the donated frames | Eleven frames are blocking the way to the back door.
Garden | Build two raised beds | The school would like beds that a wheelchair can reach.
Woodshop | Dust extractor is too loud | It began to rattle after the bag was changed.
Pottery | Second wheel has a sticky pedal | The wheel keeps turning after the pedal is let go.
Bicycles | Restock brake cables | Saturday's repair clinic used all but two of them.
Garden | Turn the compost | The middle bay is full and has stopped warming up.
Woodshop | Sharpen the shared chisels | Most of the narrow ones have chipped edges.
Pottery | Add a shelf for drying pots | Work from the evening class ends up on the window sill.
Bicycles | Track pump gauge reads low | It shows 60 psi when the tyre is at 80.
Garden | Mend the greenhouse door | The lower runner is bent, so the door jams half open.
Woodshop | Fit a guard to the router table | The old guard cracked, and the table is out of use.
Pottery | Reclaim the dry clay | Four bins of scraps are waiting to be soaked.
Bicycles | Plan a class on punctures | Several parents have asked for one in the holidays.
Garden | Buy seed potatoes | We need five kilos of an early kind before March.
Woodshop | Flatten the long workbench | The top has cupped near the vice.
Pottery | Sink trap is blocked again | Water backs up after ten minutes of washing.
Bicycles | Replace the light over the stand | It flickers, and makes fine work hard after dark.
Garden | Prune the apple trees | The two by the gate now hang over the pavement."""
_NOTES = """\
Woodshop | Using the band saw | Set the guide just above the work. Never reach past a moving blade.
Pottery | Firing the kiln | Book the kiln a week ahead. Write each firing in the log, with its cone.
Bicycles | Mending a puncture | Find the cause before you patch the tube. Let the glue dry for five minutes.
Garden | Watering rota | Water the greenhouse daily from May. The beds need a good soak twice a week.
Woodshop | Choosing timber | Offcuts in the red rack are free. Oak and ash are sold by weight.
Pottery | Mixing glazes | Wear a mask when you weigh powders. Sieve twice, and fire a test tile first.
Bicycles | Adjusting gears | Check that the hanger is straight. Set the limit screws before the cable tension.
Garden | Making compost | Mix green and brown waste in equal parts. Turn the heap once a month.
Woodshop | Sharpening tools | Soak the stones for ten minutes. Hone at 30 degrees, and finish on the strop.
Pottery | Recycling clay | Dry the scraps fully before you soak them. Keep white clay apart from red.
Bicycles | Borrowing a bicycle | Members may borrow one for two weeks. Bring it back with its lock and lights.
Garden | Saving seed | Pick pods on a dry day. Write the variety and the year on each envelope.
Woodshop | Finishing with oil | Wipe on thin coats a day apart. Put used rags in the metal bin outside.
Pottery | Throwing a first bowl | Start with 500 grams of clay. Centre it well before you open it.
Bicycles | Saturday repair clinic | Doors open at ten. Visitors pay only for the parts that they use.
Garden | Sharing the harvest | Weigh what you pick. A third of it goes to the food bank on Fridays."""

JOBS = [
    Job(*line.split(" | "), PEOPLE[number * 5 % len(PEOPLE)])
    for number, line in enumerate(_JOBS.splitlines())
]
NOTES = [Note(*line.split(" | ")) for line in _NOTES.splitlines()]


def replies(number: int) -> list[tuple[Person, str]]:
    """None to three replies to the record with this number, the same each time."""
    turns = range(number, number + (number + 2) % 7 % 4)
    return [(PEOPLE[(turn + 1) % len(PEOPLE)], REPLIES[turn % len(REPLIES)]) for turn in turns]
