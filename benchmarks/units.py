"""How times, sizes and ratios are written."""

# Two times this close are a tie: the same case varies about as much from run to run.
TIE = 1.1


def figure(value):
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def size(count):
    return f"{count / 1e9:.2f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
