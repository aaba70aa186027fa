"""Reading four million M1 bars and resampling them to H1, through `inspect`, start-up included.

python -m benchmarks.history [BARS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.commands import Cost, watched
from bot.data.demo import noise, plant

BARS = 4_000_000
PIECE = 500_000
LAYOUTS = ("MetaTrader 5 export", "UTF-16 chart save", "Dukascopy", "spreadsheet", "Parquet")


def write(path: Path, layout: str, count: int) -> None:
    bars = plant(noise, 0, count, start=1_262_563_200, seconds=60).bars
    if layout == "Parquet":
        columns = {name: bars[name] for name in bars.dtype.names or ()} | {"time": bars["time"].astype("M8[s]")}
        pyarrow.parquet.write_table(pa.table(columns), path)
        return
    day, clock, separator, head = {
        "MetaTrader 5 export": ("%Y.%m.%d", "\t%H:%M:%S", "\t", "DATE TIME OPEN HIGH LOW CLOSE TICKVOL VOL SPREAD"),
        "UTF-16 chart save": ("%Y.%m.%d", " %H:%M", ",", ""),
        "Dukascopy": ("%d.%m.%Y", " %H:%M:%S.000 GMT+0300", ",", "Local_time Open High Low Close Volume"),
        "spreadsheet": ("%d/%m/%Y", " %H:%M", ";", "Time Open High Low Close Volume Real Spread"),
    }[layout]
    with path.open("w", encoding="utf-16" if "UTF-16" in layout else "utf-8", newline="\r\n") as file:
        file.write(separator.join(head.split()) + "\n" * bool(head))
        for piece in np.array_split(bars, 1 + count // PIECE):
            stamps = pc.strftime(pa.array(piece["time"].astype("M8[s]")), day + clock)
            prices = [pa.array(piece[name]).cast("string") for name in ("open", "high", "low", "close", "volume")]
            extras = {"Dukascopy": [], "UTF-16 chart save": ["0"]}.get(layout, ["0", "8"])
            text = "\n".join(pc.binary_join_element_wise(stamps, *prices, *extras, separator).to_pylist()) + "\n"
            file.write(text.replace(".", ",") if layout == "spreadsheet" else text)


def measure(layout: str = LAYOUTS[0], count: int = BARS) -> Cost:
    """Wall time and peak memory of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "EURUSD_M1.csv")
        write(path, layout, count)
        read, cost = watched("inspect", path)
    if read["rows"] != count or read["bars"] != -(-count // 60):
        raise RuntimeError(f"misread: {read}")
    return cost


if __name__ == "__main__":
    for name in LAYOUTS:
        reading = measure(name, int(sys.argv[1]) if sys.argv[1:] else BARS)
        print(f"{name:22}{reading.seconds:6.1f} s{reading.gigabytes:6.2f} GB", flush=True)
