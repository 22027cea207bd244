// Reads the range codes of a walk's lookup grid and visible sets. The add-on's set_coding.py writes and explains them.

const PRIOR = 2, STEP = 5, MOST_COUNT = 1 << 18, NUMBER = 128;
const SET_BIT = 0, EMPTY_BYTE = 512, REFERENCE = 640;
const ROW_END = 0, AS_BELOW = 256, AS_LEFT = 4352, AS_AHEAD = 8448, HAS_SPAN = 8512, IS_GUESSED = 8576, MISSED = 8832, CONTEXTS = 9216;

class RangeDecoder {
  counts = new Int32Array(2 * CONTEXTS).fill(PRIOR);
  range = 2 ** 32;
  at = 4;

  constructor(code) {
    this.code = code;
    this.low = code.subarray(0, 4).reduce((sum, byte) => sum * 256 + byte, 0);
  }

  bit(context) {
    const { counts } = this, zeros = counts[2 * context], total = zeros + counts[2 * context + 1];
    const bound = Math.max(Math.floor(this.range * zeros / total), 1), bit = this.low >= bound ? 1 : 0;
    this.low -= bit * bound;
    this.range = bit ? this.range - bound : bound;
    counts[2 * context + bit] += STEP;
    for (let at = 2 * context; total > MOST_COUNT && at < 2 * context + 2; at++) counts[at] = (counts[at] + 1) >> 1;
    for (; this.range < 2 ** 24; this.range *= 256) {
      if (this.at >= this.code.length) throw new Error('they are damaged');
      this.low = this.low * 256 + this.code[this.at++];
    }
    return bit;
  }

  number(first) {
    let length = 0, found = 1;
    while (length < 31 && this.bit(first + length)) length++;
    for (let place = 0; place < length; place++) found = 2 * found + this.bit(first + (length < 6 ? 32 + (1 << length) + found : 96 + length));
    return found - 1;
  }

  signed(first) {
    const found = this.number(first);
    return (found >> 1) ^ -(found & 1);
  }

  end() {
    if (this.low || this.at !== this.code.length) throw new Error('they are damaged');
  }
}

// Returns `count` rows of `width` bytes.
export function decodeSets(code, count, width) {
  const decoder = new RangeDecoder(code), bits = new Uint8Array(count * width);
  const [similarRows, similarBits] = [count, 8 * width].map((length, kind) => Int32Array.from({ length: 2 * length }, (_, at) => (
    Math.max((at >> 1) - decoder.number(REFERENCE + NUMBER * (2 * kind + (at & 1))), 0))));
  const bitOf = (row, at) => (bits[row + (at >> 3)] >> (at & 7)) & 1;
  for (let row = 0; row < count; row++) {
    const own = row * width, near = similarRows[2 * row] * width, other = similarRows[2 * row + 1] * width;
    for (let byte = 0, misses = 0; byte < width; byte++) {
      if (!(bits[near + byte] | bits[other + byte]) && !decoder.bit(EMPTY_BYTE + (misses > 0))) {
        misses = 0;
        continue;
      }
      for (let at = 8 * byte; at < 8 * byte + 8; at++) {
        const a = similarBits[2 * at], b = similarBits[2 * at + 1], guess = bitOf(near, at);
        const bit = decoder.bit(SET_BIT + (guess | bitOf(other, at) << 1 | bitOf(own, a) << 2 | bitOf(own, b) << 3 | bitOf(near, a) << 4
          | bitOf(near, b) << 5 | bitOf(other, a) << 6 | (misses > 0) << 7 | ((misses & (misses - 1)) > 0) << 8));
        bits[own + byte] |= bit << (at & 7);
        misses = (misses << 1 | bit ^ guess) & 255;
      }
    }
  }
  decoder.end();
  return bits;
}

// Returns `rows` and `stacks` as version 1 of the file has them.
export function decodeGrid(code, { corner: [west, south], size: [width, depth], bottom }) {
  const decoder = new RangeDecoder(code), rows = [], stacks = [[]], state = { newest: -1 };
  const roundness = (place) => !(place & 3) + !(place & 7) + !(place & 15);
  let [row, below, further] = [0, 1, 2].map(() => new Int32Array(width + 4)), first = 0, last = 0;
  for (let y = 0; y < depth; y++) {
    [row, below, further] = [further.fill(0), row, below];
    first += decoder.signed(ROW_END);
    last += decoder.signed(ROW_END + NUMBER);
    const runs = rows[y] = [first, 0];
    for (let x = first; x < last; x++) {
      const left = row[x + 1], under = below[x + 2], ahead = below[x + 3];
      const shape = (left === under) | (under === ahead) << 1 | (under === below[x + 1]) << 2 | (left === below[x + 1]) << 3
        | (left === row[x]) << 4 | (under === further[x + 2]) << 5 | !left << 6 | !under << 7
        | roundness(west + x) << 8 | roundness(south + y) << 10;
      let stack;
      if (decoder.bit(AS_BELOW + shape)) stack = under;
      else if (left !== under && decoder.bit(AS_LEFT + shape)) stack = left;
      else if (ahead !== under && ahead !== left && decoder.bit(AS_AHEAD + (shape & 63))) stack = ahead;
      else {
        const values = decodeStack(decoder, [stacks[left], stacks[under], stacks[ahead]], state, Math.max(shape >> 8 & 3, shape >> 10) >> 1);
        stack = values.length && stacks.push(values) - 1;
      }
      row[x + 2] = stack;
      if (stack === runs.at(-1)) runs[runs.length - 2]++;
      else runs.push(1, stack);
    }
  }
  decoder.end();
  return { rows, stacks: stacks.map((values) => values.map((value, at) => (at % 3 < 2 ? value + bottom : value))) };
}

function decodeStack(decoder, beside, state, isRound) {
  const values = [];
  const spansAbove = (height) => beside.map((stack) => {
    let at = 0;
    while (stack[at + 1] <= height) at += 3;
    return stack.slice(at, at + 3);
  });
  for (let span = 0, height = 0; ; span++) {
    let near = spansAbove(height), misses = 0;
    if (!decoder.bit(HAS_SPAN + near.reduce((shape, own, each) => shape | (own.length > 0) << each, 8 * Math.min(span, 3)))) return values;
    for (let kind = 0; kind < 3; kind++) {
      if (kind === 1) near = spansAbove(height);
      const guesses = [...near.map((own) => own[kind]), [span ? height : -1, -1, state.newest + 1][kind]];
      let found = guesses.find((guess, each) => guess >= (kind < 2 ? height : 0) && guesses.indexOf(guess) === each
        && decoder.bit(IS_GUESSED + each + 4 * kind + 12 * (isRound + 2 * Math.min(span, 1) + 4 * misses)));
      if (found === undefined) misses |= 1 << kind;
      if (kind < 2) height = found ??= height + decoder.number(MISSED + NUMBER * kind);
      else state.newest = Math.max(state.newest, found ??= state.newest - decoder.signed(MISSED + NUMBER * kind));
      values.push(found);
    }
  }
}
