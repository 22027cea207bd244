"""Codes visible sets and their lookup grid with an adaptive binary range coder, in the manner of JBIG2.

Each bit is predicted from bits that are already known: a set's from two similar sets and two similar targets, and a
column's from the columns beside it. One kernel both writes and reads, so the two cannot disagree. The three.js script
has the same reader, in modules/decoding.js.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..compiled import compiled

LOW, RANGE, AT, IS_READING = range(4)  # the coder's state
PRIOR, STEP, MOST_COUNT = 2, 5, 1 << 18  # of a context's counts
NUMBER = 128  # contexts for each kind of number
WINDOW = 512  # similar rows are sought among this many earlier ones

# The first context of each decision. The sets and the grid each have a code of their own.
SET_BIT, EMPTY_BYTE, REFERENCE = 0, 512, 640
ROW_END, AS_BELOW, AS_LEFT, AS_AHEAD, HAS_SPAN, IS_GUESSED, MISSED = 0, 256, 4352, 8448, 8512, 8576, 8832
CONTEXTS = 9216


class Grid(NamedTuple):
    """The spans of a lookup, sorted by row, column and height. Places count from the grid's corner."""

    x: Array
    y: Array
    values: Array  # (n, 3) the bottom, the top and the view cell, none of them negative


def coded_sets(bits: Array) -> bytes:
    """Codes a packed bit matrix."""
    coder = _writer(2 * bits.size + 128 * sum(bits.shape))
    _sets(*coder, bits.copy(), *(_similar_rows(_words(each)) for each in (bits, transposed(bits, 8 * bits.shape[1]))))
    return _written(*coder)


def decoded_sets(code: bytes, count: int, width: int) -> Array:
    """Returns the matrix of `count` rows of `width` bytes. Raises ValueError if the code is not theirs."""
    bits, coder = np.zeros((count, width), np.uint8), _reader(code)
    _sets(*coder, bits, np.zeros((count, 2), np.int64), np.zeros((8 * width, 2), np.int64))
    _check_end(*coder)
    return bits


def coded_grid(grid: Grid, corner: Array, size: Array) -> bytes:
    coder = _writer(64 * len(grid.x) + 16 * int(size[1]))
    _grid(*coder, np.array([*corner, *size], np.int64), np.column_stack(grid).astype(np.int64))
    return _written(*coder)


def decoded_grid(code: bytes, corner: Array, size: Array) -> Grid:
    """Raises ValueError if the code is not that of a grid of this size."""
    coder = _reader(code)
    table = _grid(*coder, np.array([*corner, *size], np.int64), np.empty((0, 5), np.int64)).reshape(-1, 5)
    _check_end(*coder)
    return Grid(table[:, 0], table[:, 1], table[:, 2:])


def transposed(bits: Array, count: int) -> Array:
    """Transposes a packed bit matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def _words(bits: Array) -> Array:
    return np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))).view(np.int64)


def _writer(most: int) -> tuple[Array, Array, Array]:
    return np.array([0, 1 << 32, 0, 0]), np.zeros(most + 64, np.uint8), np.full((CONTEXTS, 2), PRIOR)


def _reader(code: bytes) -> tuple[Array, Array, Array]:
    return (np.array([int.from_bytes(code[:4], "big"), 1 << 32, 4, 1]), np.frombuffer(code, np.uint8).copy(),
            np.full((CONTEXTS, 2), PRIOR))


def _written(state: Array, code: Array, _: Array) -> bytes:
    return code[:state[AT]].tobytes() + int(state[LOW]).to_bytes(4, "big")


def _check_end(state: Array, code: Array, _: Array) -> None:
    if state[AT] != len(code) or state[LOW]:
        raise ValueError("the code is damaged")


@compiled
def _bit(state: Array, code: Array, counts: Array, context: int, bit: int) -> int:
    """Writes `bit`, or reads one in its place. For a reader, LOW is how far the code lies above the range's low end."""
    zeros, ones = counts[context, 0], counts[context, 1]
    bound = max(state[RANGE] * zeros // (zeros + ones), 1)
    if state[IS_READING]:
        bit = int(state[LOW] >= bound)
    state[LOW] += bit * (-bound if state[IS_READING] else bound)
    state[RANGE] = state[RANGE] - bound if bit else bound
    counts[context, bit] += STEP
    if zeros + ones > MOST_COUNT:
        counts[context, 0], counts[context, 1] = counts[context, 0] + 1 >> 1, counts[context, 1] + 1 >> 1
    at = state[AT]
    while state[LOW] >> 32:  # the carry goes into the bytes that are written
        at -= 1
        state[LOW] -= int(code[at] < 255) << 32
        code[at] += 1
    while state[RANGE] < 1 << 24:
        if state[IS_READING]:
            state[LOW] = state[LOW] << 8 | (code[state[AT]] if state[AT] < len(code) else 0)
        else:
            code[state[AT]], state[LOW] = state[LOW] >> 24, state[LOW] << 8 & 0xFFFFFFFF
        state[AT] += 1
        state[RANGE] <<= 8
    return bit


@compiled
def _number(state: Array, code: Array, counts: Array, first: int, value: int) -> int:
    """Codes a number from 0 as an Elias gamma code. The bits of a small one have a context for each prefix."""
    length, found = 0, 1
    while length < 31 and _bit(state, code, counts, first + length, int(value + 1 >> length > 1)):
        length += 1
    for place in range(length - 1, -1, -1):
        context = 32 + (1 << length) + found if length < 6 else 96 + length
        found = found << 1 | _bit(state, code, counts, first + context, value + 1 >> place & 1)
    return found - 1


@compiled
def _signed(state: Array, code: Array, counts: Array, first: int, value: int) -> int:
    found = _number(state, code, counts, first, 2 * value if value >= 0 else -2 * value - 1)
    return found >> 1 ^ -(found & 1)


@compiled
def _similar_rows(words: Array) -> Array:
    """Returns how far back the two most similar rows lie, for each row. The first rows have 0 for none."""
    steps = np.zeros((len(words), 2), np.int64)
    for row in range(len(words)):
        best = second = 1 << 62
        for step in range(1, min(row, WINDOW) + 1):
            distance = int(step > 4) + int(step > 64)  # a long step takes more code
            for word in range(words.shape[1]):
                differing = words[row, word] ^ words[row - step, word]
                differing -= differing >> 1 & 0x5555555555555555
                differing = (differing & 0x3333333333333333) + (differing >> 2 & 0x3333333333333333)
                distance += (differing + (differing >> 4) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56
            if distance < best:
                best, second, steps[row, 0], steps[row, 1] = distance, best, step, steps[row, 0]
            elif distance < second:
                second, steps[row, 1] = distance, step
    return steps


@compiled
def _sets(state: Array, code: Array, counts: Array, bits: Array, row_steps: Array, bit_steps: Array) -> None:
    """Writes `bits`, or reads into it. A step of 0 leads to bits that are still clear."""
    for kind, steps in enumerate((row_steps, bit_steps)):
        for at in range(len(steps)):
            for side in range(2):
                steps[at, side] = min(at, _number(state, code, counts, REFERENCE + NUMBER * (2 * kind + side),
                                                  steps[at, side]))
    for row in range(len(bits)):
        wanted, own = bits[row].copy(), bits[row]
        near, other = bits[row - row_steps[row, 0]], bits[row - row_steps[row, 1]]
        own.fill(0)
        misses = 0  # a bit for each of the last few targets in which this row differs from `near`
        for byte in range(len(own)):
            if not near[byte] | other[byte] and not _bit(state, code, counts, EMPTY_BYTE + int(misses > 0),
                                                         int(wanted[byte] > 0)):
                misses = 0
                continue
            for at in range(8 * byte, 8 * byte + 8):
                a, b, place = at - bit_steps[at, 0], at - bit_steps[at, 1], at & 7
                context = (
                    (near[byte] >> place & 1) | (other[byte] >> place & 1) << 1 | (own[a >> 3] >> (a & 7) & 1) << 2
                    | (own[b >> 3] >> (b & 7) & 1) << 3 | (near[a >> 3] >> (a & 7) & 1) << 4
                    | (near[b >> 3] >> (b & 7) & 1) << 5 | (other[a >> 3] >> (a & 7) & 1) << 6
                    | int(misses > 0) << 7 | int(misses & misses - 1 > 0) << 8)
                bit = _bit(state, code, counts, SET_BIT + context, wanted[byte] >> place & 1)
                own[byte] |= bit << place
                misses = (misses << 1 | bit ^ context & 1) & 255


@compiled
def _roundness(place: int) -> int:
    """View cells tend to begin at round places."""
    return int(place & 3 == 0) + int(place & 7 == 0) + int(place & 15 == 0)


@compiled
def _grid(state: Array, code: Array, counts: Array, frame: Array, wanted: Array) -> Array:
    """Codes rows of (x, y, bottom, top, cell), and returns them flat if it reads. `frame` has the corner and size.

    A stack is the spans of one column. Stack n is `values[starts[n]:starts[n + 1]]`, and stack 0 is empty.
    """
    west, south, width, depth = frame
    found, values, starts = [0][:0], [0][:0], [0, 0]
    stacks, ends, at, newest = np.zeros((3, width + 4), np.int64), np.zeros((3, 2), np.int64), 0, -1
    for y in range(depth):
        row, below, further, own = stacks[y % 3], stacks[(y + 2) % 3], stacks[(y + 1) % 3], ends[y % 3]
        row[own[0]:own[1] + 4].fill(0)
        last = at
        while last < len(wanted) and wanted[last, 1] == y:
            last += 1
        for side in range(2):  # the row's ends, as steps from those of the row below
            end, before = wanted[last - 1 if side else at, 0] + side if last > at else 0, ends[(y + 2) % 3, side]
            own[side] = min(max(before + _signed(state, code, counts, ROW_END + NUMBER * side, end - before), 0), width)
        for x in range(own[0], own[1]):
            first = at
            while at < last and wanted[at, 0] == x:
                at += 1
            left, under, ahead = row[x + 1], below[x + 2], below[x + 3]
            shape = (int(left == under) | int(under == ahead) << 1 | int(under == below[x + 1]) << 2
                     | int(left == below[x + 1]) << 3 | int(left == row[x]) << 4 | int(under == further[x + 2]) << 5
                     | int(left == 0) << 6 | int(under == 0) << 7 | _roundness(west + x) << 8
                     | _roundness(south + y) << 10)
            stack = -1
            for guess, context, is_new in ((under, AS_BELOW + shape, True), (left, AS_LEFT + shape, left != under),
                                           (ahead, AS_AHEAD + (shape & 63), ahead != under and ahead != left)):
                if stack < 0 and is_new:
                    is_equal = starts[guess + 1] - starts[guess] == 3 * (at - first)
                    for each in range(3 * (at - first) * is_equal):
                        is_equal &= values[starts[guess] + each] == wanted[first + each // 3, 2 + each % 3]
                    stack = guess if _bit(state, code, counts, context, int(is_equal)) else -1
            if stack < 0:
                newest = _stack(state, code, counts, values, starts, (left, under, ahead), wanted[first:at], newest,
                                max(shape >> 8 & 3, shape >> 10) >> 1)
                stack = (len(starts) - 1) * (len(values) > starts[-1])
                if stack:
                    starts.append(len(values))
            row[x + 2] = stack
            for span in range(starts[stack], starts[stack + state[IS_READING]], 3):
                for value in (x, y, values[span], values[span + 1], values[span + 2]):
                    found.append(value)
    return np.array(found)


@compiled
def _stack(state: Array, code: Array, counts: Array, values: list[int], starts: list[int], beside: tuple[int, int, int],
           wanted: Array, newest: int, is_round: int) -> int:
    """Codes a stack, and appends it to `values`. Returns the highest view cell so far.

    Each value is guessed to be that of the first span that ends above this one's bottom, in each stack `beside` it.
    """
    span, height, near, guesses = 0, 0, [starts[stack] for stack in beside], [0][:0]
    while state[AT] <= len(code):
        shape = _pass_below(values, starts, beside, near, height) + 8 * min(span, 3)
        if not _bit(state, code, counts, HAS_SPAN + shape, int(span < len(wanted))):
            break
        misses = 0
        for kind in range(3):
            value, found = wanted[span, 2 + kind] if span < len(wanted) else 0, -1
            shape = _pass_below(values, starts, beside, near, height) if kind < 2 else shape
            guesses.clear()
            for each in range(4):
                if each < 3:
                    guess = values[near[each] + kind] if shape >> each & 1 else -1
                else:
                    guess = (height if span else -1, -1, newest + 1)[kind]
                if found < 0 and guess >= (height if kind < 2 else 0) and guess not in guesses:
                    guesses.append(guess)
                    context = IS_GUESSED + each + 4 * kind + 12 * (is_round + 2 * min(span, 1) + 4 * misses)
                    found = guess if _bit(state, code, counts, context, int(value == guess)) else -1
            if found < 0 and kind < 2:
                found = height + _number(state, code, counts, MISSED + NUMBER * kind, value - height)
                misses |= 1 << kind
            elif found < 0:
                found = newest - _signed(state, code, counts, MISSED + NUMBER * kind, newest - value)
            values.append(found)
            height, newest = (found, newest) if kind < 2 else (height, max(newest, found))
        span += 1
    return newest


@compiled
def _pass_below(values: list[int], starts: list[int], beside: tuple[int, int, int], near: list[int],
                height: int) -> int:
    """Moves `near` to the first span of each stack that ends above a height. Returns a bit for each that has one."""
    shape = 0
    for each in range(3):
        while near[each] < starts[beside[each] + 1] and values[near[each] + 1] <= height:
            near[each] += 3
        shape |= int(near[each] < starts[beside[each] + 1]) << each
    return shape
