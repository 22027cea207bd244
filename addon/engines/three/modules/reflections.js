// A bake's panoramas, one for each room, as a texture with blurred copies, and the GLSL that reflects them.

import { DataTexture, DataUtils, HalfFloatType, LinearFilter, RepeatWrapping } from 'three';

const [COLUMNS, ROWS] = [64, 32]; // of a panorama. A blurred copy has half as many, and stands twice side by side
const BLURS = [24, 5, 1]; // powers of the cosine, for roughness 0.5, 0.75 and 1. The last is the light on a matte surface
const ROOM_ROWS = ROWS + BLURS.length * ROWS / 2;

export class Reflections {
  // `rooms` has each one's centre, lowest and highest corner. `bytes` are on the curve from `toe` to `peak`.
  constructor(rooms, bytes, toe, peak) {
    const count = rooms.length / 9, size = 3 * COLUMNS * ROWS, texels = new Uint16Array(4 * COLUMNS * ROOM_ROWS * count);
    const curve = Float32Array.from({ length: 256 }, (_, byte) => toe * ((1 + peak / toe) ** (byte / 255) - 1));
    const kernels = BLURS.map(blurKernel);
    for (let room = 0; room < count; room++) {
      const sharp = Float32Array.from(bytes.subarray(room * size, (room + 1) * size), (byte) => curve[byte]);
      let at = 4 * COLUMNS * ROOM_ROWS * room;
      for (const light of [sharp, ...kernels.map((kernel) => blurred(sharp, kernel))]) {
        for (let value = 0; value < light.length; value++) texels[at + value + Math.floor(value / 3)] = DataUtils.toHalfFloat(Math.min(light[value], 65504));
        at += 4 * light.length / 3;
      }
    }
    this.texture = Object.assign(new DataTexture(texels, COLUMNS, ROOM_ROWS * count),
      { type: HalfFloatType, minFilter: LinearFilter, magFilter: LinearFilter, wrapS: RepeatWrapping, needsUpdate: true });
    Object.assign(this, { count, uniforms: { drawlessRooms: { value: rooms }, drawlessPanoramas: { value: this.texture } } });
  }

  // A panorama holds the light at one place. So a rough surface scales it by its own light over the light there, which
  // puts shadows and the pools of lamps on metal too.
  get glsl() {
    return `
      uniform vec3 drawlessRooms[${3 * this.count}];
      uniform sampler2D drawlessPanoramas;

      vec3 drawlessPanorama(float room, vec3 way, float blur) {
        float rows = blur > 0.0 ? ${ROWS / 2}.0 : ${ROWS}.0, first = blur > 0.0 ? (blur + 1.0) * rows : 0.0;
        float row = room * ${ROOM_ROWS}.0 + first + clamp(acos(clamp(way.y, -1.0, 1.0)) / PI * rows, 0.5, rows - 0.5);
        return textureLod(drawlessPanoramas, vec2(atan(way.x, way.z + 1e-9) / PI2 * rows / ${ROWS}.0, row / ${ROOM_ROWS * this.count}.0), 0.0).rgb;
      }

      vec3 drawlessReflection(vec3 place, vec3 normal, vec3 toEye, float roughness, vec3 light) {
        place = (drawlessViewToLevel * vec4(place, 1.0)).xyz;
        vec3 way = normalize(mat3(drawlessViewToLevel) * mix(reflect(-toEye, normal), normal, pow(roughness, 3.0)));
        normal = normalize(mat3(drawlessViewToLevel) * normal);
        vec3 before = place + 0.15 * normal;
        int room = 0;
        float least = 1e30;
        for (int each = 0; each < ${this.count}; each++) {
          vec3 gap = before - clamp(before, drawlessRooms[3 * each + 1], drawlessRooms[3 * each + 2]);
          if (dot(gap, gap) < least) { least = dot(gap, gap); room = each; }
        }
        vec3 low = drawlessRooms[3 * room + 1], high = drawlessRooms[3 * room + 2], inside = clamp(place, low, high);
        vec3 reaches = abs(mix(low, high, step(0.0, way)) - inside) / max(abs(way), 1e-6);
        vec3 toWall = inside + way * min(reaches.x, min(reaches.y, reaches.z)) - drawlessRooms[3 * room];
        way = normalize(mix(normalize(toWall), way, smoothstep(0.25, 0.9, roughness)));
        float blur = clamp(4.0 * roughness - 1.0, 0.0, 2.999), number = float(room);
        vec3 seen = mix(drawlessPanorama(number, way, floor(blur)), drawlessPanorama(number, way, floor(blur) + 1.0), fract(blur));
        vec3 there = drawlessPanorama(number, normal, 3.0) + 1e-6;
        float own = dot(light, vec3(1.0)), share = dot(seen, vec3(1.0)) / dot(there, vec3(1.0)), gain = own / dot(there, vec3(1.0));
        vec3 rough = mix(seen * gain, light * share, 0.5) * min(1.0, 1.5 / (share + 1e-6));
        return mix(seen * min(1.0, 4.0 * gain), rough, smoothstep(0.05, 0.35, roughness));
      }`;
  }
}

// For each row of a blurred copy, the weights of all texels of half size, as seen from its first column.
function blurKernel(power) {
  const [columns, rows] = [COLUMNS / 2, ROWS / 2], down = (row) => (row + 0.5) / rows * Math.PI;
  return Array.from({ length: rows }, (_, row) => {
    const weights = new Float32Array(rows * columns).map((_, at) => {
      const other = down(Math.floor(at / columns)), around = 2 * Math.PI * (at % columns) / columns;
      const cosine = Math.cos(down(row)) * Math.cos(other) + Math.sin(down(row)) * Math.sin(other) * Math.cos(around);
      return Math.max(cosine, 0) ** power * Math.sin(other);
    });
    const sum = weights.reduce((one, other) => one + other);
    return weights.map((weight) => weight / sum);
  });
}

function blurred(sharp, kernel) {
  const [columns, rows] = [COLUMNS / 2, ROWS / 2], half = new Float32Array(3 * columns * rows), light = new Float32Array(2 * half.length);
  sharp.forEach((value, at) => {
    const texel = Math.floor(at / 3);
    half[3 * (Math.floor(texel / COLUMNS / 2) * columns + ((texel % COLUMNS) >> 1)) + (at % 3)] += value / 4;
  });
  kernel.forEach((weights, row) => {
    const first = 3 * COLUMNS * row;
    for (let at = 0; at < weights.length; at++) {
      for (let column = 0; column < columns && weights[at] > 1e-7; column++) {
        const source = 3 * (at - (at % columns) + ((at + column) % columns));
        for (let channel = 0; channel < 3; channel++) light[first + 3 * column + channel] += weights[at] * half[source + channel];
      }
    }
    light.copyWithin(first + 3 * columns, first, first + 3 * columns);
  });
  return light;
}
