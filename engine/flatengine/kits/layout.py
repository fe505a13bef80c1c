"""A library's layout, also called its read structure, and the parts of it that a user may give."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Barcode:
    name: str
    sequence: str


@dataclass(frozen=True)
class Layout:
    """A read is: key, barcode, 5' adapter, random bases, spacer, INSERT, random bases, tail, 3' adapter, UMI."""

    key: str = ""
    barcodes: tuple[Barcode, ...] = ()
    adapter5: str = ""
    adapter3: str = ""  # as far as it is known; long inserts end before it
    random5: int = 0  # bases that a kit puts on each side of the insert
    random3: int = 0
    adapter5_name: str = ""  # empty where the sequence is in no list
    adapter3_name: str = ""
    spacer5: str = ""  # too short to search for, so cut by its length: the GGG of a template switch
    tails: str = ""  # the bases whose runs follow inserts: A from a tailing kit, G from a two-colour sequencer
    random_is_umi: bool = False
    umi_after_adapter: int = 0  # its length
    inner_barcodes: tuple[Barcode, ...] = ()  # beside the insert; of one length, and never with `barcodes`
    inner_end: int = 0  # 5 or 3: the end of the insert whose random bases they follow

    @property
    def skipped5(self) -> int:
        """The bases between the 5' adapter and the insert, which are cut by their number, whatever they are."""
        return self.random5 + self._inner_length(5) + len(self.spacer5)

    @property
    def skipped3(self) -> int:
        """Likewise between the insert and its tail or 3' adapter."""
        return self.random3 + self._inner_length(3)

    def _inner_length(self, end: int) -> int:
        return len(self.inner_barcodes[0].sequence) if end == self.inner_end else 0

    @property
    def prefixes(self) -> list[str]:
        """The fixed sequence that reads begin with, for each barcode."""
        return [self.key + barcode.sequence + self.adapter5 for barcode in self.barcodes] or [self.key + self.adapter5]

    @property
    def umi_length(self) -> int:
        return (self.random5 + self.random3) * self.random_is_umi + self.umi_after_adapter

    def without_umi3(self) -> "Layout":
        """For reading only the UMI that comes before the insert."""
        return replace(self, random3=0, umi_after_adapter=0)


@dataclass(frozen=True)
class LayoutUse:
    """A layout, and how many reads were trimmed by it."""

    layout: Layout
    reads: int


@dataclass(frozen=True)
class GivenParts:
    """The parts that the user gave, which are never overruled. None leaves a part to be found."""

    adapter5: str | None = None  # as typed; "" or "none" says that there is none
    adapter3: str | None = None
    barcodes: str | tuple[Barcode, ...] | None = None  # a built-in list's name, a sample sheet's path or "none"
    random_bases: tuple[int, int] | None = None  # at the 5' and the 3' end
