// A bake's panoramas, one for each room, as a texture with blurred copies and key lights, and the GLSL that reflects them.

import { DataTexture, DataUtils, HalfFloatType, LinearFilter, RepeatWrapping } from 'three';

export const COLUMNS = 64;
export const ROWS = 32; // of a panorama. A blurred copy has half as many, and stands twice side by side
const BLURS = [24, 5, 1]; // powers of the cosine, for roughness 0.5, 0.75 and 1. The last is the light on a matte surface
export const ROOM_ROWS = ROWS + BLURS.length * ROWS / 2 + 1; // the last has the key lights, in three texels each
export const MOST_ROOMS = 16;
export const KEY_LIGHTS = 4;
const MOST_HALF = 65504;

export const KEY_LIGHT_VALUES = 12 * KEY_LIGHTS; // of a room

export class Reflections {
  // `rooms` has each one's centre, lowest and highest corner. `bytes` are on the curve from `toe` to `peak`.
  constructor(rooms, keyLights, bytes, toe, peak) {
    const count = rooms.length / 9, size = 3 * COLUMNS * ROWS, texture = panoramaTexture(count), texels = texture.image.data;
    const curve = Float32Array.from({ length: 256 }, (_, byte) => toe * ((1 + peak / toe) ** (byte / 255) - 1));
    const kernels = BLURS.map(blurKernel);
    for (let room = 0; room < count; room++) {
      const sharp = Float32Array.from(bytes.subarray(room * size, (room + 1) * size), (byte) => curve[byte]);
      let at = 4 * COLUMNS * ROOM_ROWS * room;
      for (const light of [sharp, ...kernels.map((kernel) => blurred(sharp, kernel))]) {
        for (let value = 0; value < light.length; value++) texels[at + value + Math.floor(value / 3)] = DataUtils.toHalfFloat(Math.min(light[value], MOST_HALF));
        at += 4 * light.length / 3;
      }
      keyLights.subarray(room * KEY_LIGHT_VALUES, (room + 1) * KEY_LIGHT_VALUES).forEach((value, number) => {
        const origin = number % 12 < 3 ? rooms[9 * room + (number % 12)] : 0; // half floats are exact only near zero
        texels[at + number] = DataUtils.toHalfFloat(Math.max(Math.min(value - origin, MOST_HALF), -MOST_HALF));
      });
    }
    Object.assign(this, { count, texture, rooms: new Float32Array(9 * MOST_ROOMS) }).rooms.set(rooms);
  }
}

export function panoramaTexture(rooms) {
  const height = ROOM_ROWS * Math.max(rooms, 1);
  return Object.assign(new DataTexture(new Uint16Array(4 * COLUMNS * height), COLUMNS, height),
    { type: HalfFloatType, minFilter: LinearFilter, magFilter: LinearFilter, wrapS: RepeatWrapping, needsUpdate: true });
}

// The panorama and the key lights know no shadows. So their light on a matte surface is compared with the baked light,
// and what they show is scaled by that, which puts shadows and the pools of lamps on metal too.
export const REFLECTING = `
  uniform vec3 drawlessRooms[${3 * MOST_ROOMS}];
  uniform int drawlessRoomCount;
  uniform sampler2D drawlessPanoramas;

  vec3 drawlessPanorama(float room, vec3 way, float blur) {
    float rows = blur > 0.0 ? ${ROWS / 2}.0 : ${ROWS}.0, first = blur > 0.0 ? (blur + 1.0) * rows : 0.0;
    float row = room * ${ROOM_ROWS}.0 + first + clamp(acos(clamp(way.y, -1.0, 1.0)) / PI * rows, 0.5, rows - 0.5);
    return textureLod(drawlessPanoramas, vec2(atan(way.x, way.z + 1e-9) / PI2 * rows / ${ROWS}.0, row / float(${ROOM_ROWS} * drawlessRoomCount)), 0.0).rgb;
  }

  vec3 drawlessReflection(vec3 place, vec3 normal, vec3 toEye, float roughness, vec3 light) {
    if (drawlessRoomCount == 0) return light;
    place = (drawlessViewToLevel * vec4(place, 1.0)).xyz;
    normal = normalize(mat3(drawlessViewToLevel) * normal);
    toEye = normalize(mat3(drawlessViewToLevel) * toEye);
    vec3 way = normalize(mix(reflect(-toEye, normal), normal, pow(roughness, 3.0)));
    vec3 before = place + 0.15 * normal;
    int room = 0;
    float least = 1e30;
    for (int each = 0; each < drawlessRoomCount; each++) {
      vec3 gap = before - clamp(before, drawlessRooms[3 * each + 1], drawlessRooms[3 * each + 2]);
      if (dot(gap, gap) < least) { least = dot(gap, gap); room = each; }
    }
    vec3 low = drawlessRooms[3 * room + 1], high = drawlessRooms[3 * room + 2], inside = clamp(place, low, high);
    vec3 reaches = abs(mix(low, high, step(0.0, way)) - inside) / max(abs(way), 1e-6);
    vec3 toWall = inside + way * min(reaches.x, min(reaches.y, reaches.z)) - drawlessRooms[3 * room];
    way = normalize(mix(normalize(toWall), way, smoothstep(0.25, 0.9, roughness)));
    float blur = clamp(4.0 * roughness - 1.0, 0.0, 2.999), number = float(room);
    vec3 seen = mix(drawlessPanorama(number, way, floor(blur)), drawlessPanorama(number, way, floor(blur) + 1.0), fract(blur));
    vec3 ambient = drawlessPanorama(number, normal, 3.0) + 1e-6, direct = vec3(0.0), highlights = vec3(0.0);
    for (int each = 0; each < ${KEY_LIGHTS}; each++) {
      ivec2 at = ivec2(3 * each, (room + 1) * ${ROOM_ROWS} - 1);
      vec4 aim = texelFetch(drawlessPanoramas, at + ivec2(2, 0), 0);
      if (aim.w == 0.0) break;
      vec4 ball = texelFetch(drawlessPanoramas, at, 0), glow = texelFetch(drawlessPanoramas, at + ivec2(1, 0), 0);
      vec3 toLight = drawlessRooms[3 * room] + ball.xyz - place;
      float size = ball.w * ball.w + 0.01, square = dot(toLight, toLight) + size;
      toLight = normalize(toLight);
      float facing = saturate(dot(normal, toLight)), alpha = sqrt(min(pow4(roughness) + size / square / 4.0, 1.0));
      vec3 arriving = glow.rgb * saturate((-dot(aim.xyz, toLight) - glow.w) / aim.w) * facing / square;
      direct += arriving / PI;
      // three.js multiplies by the energy of the GGX lobe later, so the last factor divides by about that.
      highlights += arriving * D_GGX(alpha, saturate(dot(normal, normalize(toLight + toEye))))
        * V_GGX_SmithCorrelated(alpha, facing, saturate(dot(normal, toEye))) * (1.0 + 1.6 * alpha * alpha);
    }
    vec3 unshadowed = min(light / (ambient + direct), 1.0), gain = min((light - unshadowed * direct) / ambient, 3.0);
    return highlights * unshadowed + seen * mix(min(4.0 * gain, 1.0), gain, smoothstep(0.05, 0.35, roughness));
  }`;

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
