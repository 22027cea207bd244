// The light of probes and the reflections of rooms as nodes, for WebGPURenderer. They do what the GLSL in probed.js and
// reflections.js does. The script imports no nodes, or every game would download them, so it borrows their classes.

import { AmbientLight, Vector2, Vector3 } from 'three';
import { shading } from './probes.js';
import { COLUMNS, KEY_LIGHTS, MOST_ROOMS, ROOM_ROWS, ROWS, panoramaTexture } from './reflections.js';

const [ALONG_U, ALONG_V] = [new Vector2(1, 0), new Vector2(0, 1)];

let _noPanoramas = null; // a texture of their kind, for building a shader

export class ProbeNodes {
  constructor(material, builder, probes, isProbed) {
    const LightNode = builder.renderer.library.getLightNodeClass(AmbientLight);
    const Uniform = new LightNode(new AmbientLight()).colorNode.constructor;
    const MaterialNode = material.setupNormal.call({}).constructor;
    this.roughness = new MaterialNode('roughness').clamp(0.0525, 1);
    const Reference = new MaterialNode('roughness').getFloat('roughness').constructor;
    const reference = new Reference('texture', 'texture', { texture: _noPanoramas ??= panoramaTexture(0) });
    reference.updateValue();
    this.panoramas = reference.node;
    this.normal = builder.context.setupNormal();
    this.place = material.setupPositionView(builder);
    this.forms = shading.light.map((form) => new Uniform(form.clone(), 'mat4'));
    this.count = new Uniform(0, 'float');
    this.rooms = Array.from({ length: 3 * MOST_ROOMS }, () => new Uniform(new Vector3(), 'vec3'));
    // All else hangs on this uniform's update, so each of the results reads it.
    this.viewToLevel = new Uniform(shading.viewToLevel.clone(), 'mat4').onObjectUpdate(({ object, camera }, { value }) => {
      probes.prepare(object, camera, isProbed);
      this.#takeShading();
      return value.copy(shading.viewToLevel);
    });
  }

  #takeShading() {
    const { reflections, light } = shading;
    for (let channel = 0; channel < 3; channel++) this.forms[channel].value.copy(light[channel]);
    this.count.value = reflections?.count ?? 0;
    if (!reflections) return;
    this.panoramas.value = reflections.texture;
    for (let at = 0; at < 3 * reflections.count; at++) this.rooms[at].value.fromArray(reflections.rooms, 3 * at);
  }

  irradiance() {
    const facing = this.normal.toVec4(), one = this.viewToLevel.element(3).w;
    const [red, green, blue] = this.forms.map((form, channel) => form.mul(facing).dot(facing).max(0).mul(new Vector3().setComponent(channel, Math.PI)));
    return red.add(green).add(blue).mul(one);
  }

  // What a surface reflects, given the baked light on it.
  radiance(light) {
    const { roughness, viewToLevel } = this, turn = viewToLevel.toMat3();
    const place = viewToLevel.mul(this.place.toVec4()).xyz;
    const normal = turn.mul(this.normal).normalize(), toEye = turn.mul(this.place.negate()).normalize();
    const [room, centre, low, high] = this.#roomAround(place.add(normal.mul(0.15)));
    const way = roughness.pow(3).mix(toEye.negate().reflect(normal), normal).normalize(), inside = place.clamp(low, high);
    const reaches = way.sign().max(0).mul(high.sub(low)).add(low).sub(inside).abs().div(way.abs().max(1e-6));
    const toWall = inside.add(way.mul(reaches.x.min(reaches.y).min(reaches.z))).sub(centre).normalize();
    const look = roughness.smoothstep(0.25, 0.9).mix(toWall, way).normalize(), blur = roughness.mul(4).sub(1).clamp(0, 2.999);
    const seen = blur.fract().mix(this.#panorama(room, look, blur.floor()), this.#panorama(room, look, blur.floor().add(1)));
    const ambient = this.#panorama(room, normal, room.mul(0).add(3)).add(1e-6);
    const lights = Array.from({ length: KEY_LIGHTS }, (_, number) => this.#keyLight(room, number, centre.sub(place), normal, toEye));
    const [direct, highlights] = lights.reduce((sums, each) => sums.map((sum, at) => sum.add(each[at])));
    const unshadowed = light.div(ambient.add(direct)).min(1), gain = light.sub(unshadowed.mul(direct)).div(ambient).min(3);
    const reflected = highlights.mul(unshadowed).add(seen.mul(roughness.smoothstep(0.05, 0.35).mix(gain.mul(4).min(1), gain)));
    return this.count.min(1).mix(light, reflected);
  }

  // The first of the nearest rooms: its number, its centre, and its lowest and highest corner.
  #roomAround(point) {
    let best, least;
    for (let number = 0; number < MOST_ROOMS; number++) {
      const room = [this.count.mul(0).add(number), ...this.rooms.slice(3 * number, 3 * number + 3)];
      const gap = point.distance(point.clamp(room[2], room[3])).add(room[0].step(this.count).mul(1e9));
      const isNearer = least?.sub(gap).sign().max(0);
      best = best?.map((value, at) => isNearer.mix(value, room[at])) ?? room;
      least = least?.min(gap) ?? gap;
    }
    return best;
  }

  #texel(room, u, row) {
    const v = room.mul(ROOM_ROWS).add(row).div(this.count.max(1).mul(ROOM_ROWS));
    return this.panoramas.sample(v.mul(ALONG_V).add(v.mul(0).add(u).mul(ALONG_U))).level(0);
  }

  #panorama(room, way, blur) {
    const rows = blur.min(1).mix(ROWS, ROWS / 2), first = blur.add(1).mul(rows).mul(blur.min(1));
    const row = way.y.clamp(-1, 1).acos().div(Math.PI).mul(rows).clamp(0.5, rows.sub(0.5));
    return this.#texel(room, way.x.atan(way.z.add(1e-9)).mul(rows).div(2 * Math.PI * ROWS), first.add(row)).rgb;
  }

  // Its light on a matte surface, and its highlight.
  #keyLight(room, number, toCentre, normal, toEye) {
    const [ball, glow, aim] = [0, 1, 2].map((at) => this.#texel(room, (3 * number + at + 0.5) / COLUMNS, ROOM_ROWS - 0.5));
    const offset = toCentre.add(ball.xyz), size = ball.w.pow2().add(0.01), square = offset.dot(offset).add(size), toLight = offset.normalize();
    const facing = normal.dot(toLight).clamp(), viewing = normal.dot(toEye).clamp();
    const spread = this.roughness.pow(4).add(size.div(square).div(4)).min(1); // GGX's alpha, squared
    const arriving = glow.rgb.mul(aim.xyz.dot(toLight).negate().sub(glow.w).div(aim.w.max(1e-4)).clamp()).mul(facing).div(square.mul(Math.PI));
    const lobe = spread.div(normal.dot(toLight.add(toEye).normalize()).clamp().pow2().mul(spread.sub(1)).add(1).pow2());
    const masked = (one, other) => one.mul(spread.mix(other.pow2(), 1).sqrt());
    return [arriving, arriving.mul(lobe.mul(spread.mul(0.8).add(0.5)).div(masked(facing, viewing).add(masked(viewing, facing)).max(1e-6)))];
  }
}
