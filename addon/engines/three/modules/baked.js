// How a material with a lightmap or with probes is lit, in both renderers. Those stand for the level's own lamps and for
// all ambient light, so those lamps add only highlights, and none where the probes' key lights do. The game's own lamps add all.

import { Material } from 'three';
import { LightList } from './lights.js';
import { ProbeNodes } from './nodes.js';
import { prepareDraw, withProbes } from './probed.js';

export const TILE = '_LIGHTMAP_TILE'; // an instance's own part of the lightmap

const MOST_LAMPS = 8; // baked ones of a kind. With more they add no highlights, since three.js works out each for every pixel
const LAMP_KINDS = ['isPointLight', 'isSpotLight', 'isSunLight', 'isDirectionalLight']; // in the order of WebGL's shaders
const [LIVE, HIGHLIGHTS, SKIPPED] = [0, 1, 2];
const NO_DIFFUSE = { addAssign() {} };

// With `liveLights`, all of the scene's light adds to the lightmap. Clones of the material are made the same way.
// A material with no lightmap takes its light from `probes`. It keeps any hooks that a game gave it.
export function makeBaked(material, isTiled, liveLights, probes = null) {
  const isProbed = Boolean(probes && !material.lightMap), own = _ownHooks.get(material) ?? hooksOf(material);
  const key = `drawless ${isTiled} ${liveLights} ${Boolean(probes)} ${isProbed} `;
  let roles = '';
  _ownHooks.set(material, own);
  const hooks = {
    clone() {
      return makeBaked(new this.constructor().copy(this), isTiled, liveLights, probes);
    },
    // A game may put its own hook in place of ours later. That material must not share a shader with the others.
    customProgramCacheKey: () => key + roles + own.key() + (material.onBeforeCompile === hooks.onBeforeCompile ? '' : material.onBeforeCompile),
    needsUpdate: true,

    // WebGLRenderer calls these two.
    onBeforeRender(renderer, scene, camera, geometry, object, group) {
      own.onBeforeRender.call(this, renderer, scene, camera, geometry, object, group);
      if (probes) prepareDraw(probes, renderer, camera, object, isProbed);
      if (liveLights || _lamps.rolesIn(renderer, scene, camera) === roles) return;
      roles = _lamps.roles;
      this.needsUpdate = true;
    },
    onBeforeCompile(shader, renderer) {
      own.onBeforeCompile.call(this, shader, renderer);
      if (isTiled) shader.vertexShader = withTiles(shader.vertexShader);
      if (!liveLights) shader.fragmentShader = withRoles(shader.fragmentShader, probes ? roles.replaceAll(HIGHLIGHTS, SKIPPED) : roles);
      if (probes) withProbes(shader, isProbed, liveLights);
    },

    // WebGPURenderer copies these two onto the node material that it makes, where they override that one's methods.
    setupLightMap(builder) {
      const lighting = Object.getPrototypeOf(this).setupLightMap.call(this, builder);
      const slot = lighting?.node ? 'node' : 'lightMapNode'; // an unlit material has the second
      if (isTiled && lighting) lighting[slot] = lighting[slot].context({ getUV: tileNode });
      const nodes = probes && new ProbeNodes(this, builder, probes, isProbed), irradiance = isProbed ? nodes.irradiance() : lighting?.node;
      if (nodes) builder.material.probeNode ??= nodes.viewToLevel; // a material with a node is refreshed for each mesh
      if (irradiance) _bakedNodes.set(builder, { irradiance, nodes });
      return lighting;
    },
    setupLightingModel(builder) {
      const model = Object.getPrototypeOf(this).setupLightingModel.call(this, builder);
      if (isProbed && model) model.isRequired = () => true; // also in a scene with no lights
      return liveLights || !model ? model : withBakedLamps(model);
    },
  };
  return Object.assign(material, hooks);
}

// The hooks that a material has before ours. By default, three.js tells shaders apart by the text of `onBeforeCompile`.
function hooksOf(material) {
  const { onBeforeRender, onBeforeCompile, customProgramCacheKey } = material;
  const hasKey = customProgramCacheKey !== Material.prototype.customProgramCacheKey;
  return { onBeforeRender, onBeforeCompile, key: () => (hasKey ? customProgramCacheKey.call(material) : `${onBeforeCompile}`) };
}

function roleOf(light, lights, count) {
  if (!light.userData.baked) return LIVE;
  let alike = 0;
  for (let number = 0; number < count; number++) alike += lights[number].type === light.type && lights[number].userData?.baked ? 1 : 0;
  return alike > MOST_LAMPS ? SKIPPED : HIGHLIGHTS;
}

// The roles of a scene's lamps, as a digit for each, in the order in which WebGLRenderer gives them to its shaders.
class Lamps extends LightList {
  roles = '';
  known = []; // for each light, the bits that decide its place and its role
  frame = -1;
  cameraId = -1;

  rolesIn({ info }, scene, camera) {
    if (this.frame === info.render.frame && this.cameraId === camera.id) return this.roles;
    this.frame = info.render.frame;
    this.cameraId = camera.id;
    const { lights, count } = this.collect(scene), { known } = this;
    let changed = known.length !== count;
    for (let number = 0; number < count; number++) {
      const light = lights[number];
      let kind = light.layers.test(camera.layers) ? 0 : LAMP_KINDS.length;
      while (kind < LAMP_KINDS.length && !light[LAMP_KINDS[kind]]) kind++;
      const bits = 8 * kind + (light.castShadow ? 0 : 4) + (light.map ? 0 : 2) + (light.userData.baked ? 1 : 0);
      changed ||= known[number] !== bits;
      known[number] = bits;
    }
    if (changed) this.#assignRoles();
    return this.roles;
  }

  #assignRoles() {
    const { lights, count, known } = this;
    known.length = count;
    const lamps = [...known.keys()].filter((number) => known[number] < 8 * LAMP_KINDS.length)
      .sort((one, other) => (known[one] >> 1) - (known[other] >> 1)).map((number) => lights[number]);
    this.roles = lamps.map((lamp) => roleOf(lamp, lamps, lamps.length)).join('');
  }
}

const _lamps = new Lamps();
const _ownHooks = new WeakMap(); // by the material
const _bakedNodes = new WeakMap(); // by the node builder

function withTiles(vertexShader) {
  return `attribute vec4 ${TILE};\n` + vertexShader.replace('#include <uv_vertex>', `$&
    #ifdef USE_LIGHTMAP
      vec2 inTile = LIGHTMAP_UV * ${TILE}.xy + vec2(${TILE}.z, 1.0 - ${TILE}.y - ${TILE}.w);
      vLightMapUv = (lightMapTransform * vec3(inTile, 1.0)).xy;
    #endif`);
}

// three.js unrolls its loops over lamps, so the counter is a constant at each, and the compiler drops those that are skipped.
function withRoles(fragmentShader, roles) {
  const isAny = (role) => [...roles].flatMap((digit, number) => (digit === `${role}` ? `lamp == ${number}` : [])).join(' || ') || 'false';
  return fragmentShader.replace('#include <lights_fragment_begin>', `
    int lamp = 0;
    vec3 liveDiffuse;
    #if defined(STANDARD)
      #define RE_Live RE_Direct_Physical
    #elif defined(LAMBERT)
      #define RE_Live RE_Direct_Lambert
    #elif defined(PHONG)
      #define RE_Live RE_Direct_BlinnPhong
    #elif defined(TOON)
      #define RE_Live RE_Direct_Toon
    #endif
    #ifdef RE_Live
      #undef RE_Direct
      #define RE_Direct(a, b, c, d, e, f, g) { liveDiffuse = g.directDiffuse; if (!(${isAny(SKIPPED)})) RE_Live(a, b, c, d, e, f, g); if (${isAny(HIGHLIGHTS)}) g.directDiffuse = liveDiffuse; lamp++; }
      #define getIBLIrradiance(normal) vec3(0.0)
    #endif
    $&`).replace('#include <lights_fragment_maps>', `$&
    #ifdef USE_LIGHTMAP
      irradiance = lightMapIrradiance;
    #endif`);
}

// The script imports no nodes, or every game would download them. So the attribute is made like the one for UVs.
function tileNode(textureNode) {
  const uv = textureNode.getDefaultUV(), tile = new uv.constructor(TILE, 'vec4');
  return uv.flipY().mul(tile.xy).add(tile.zw).flipY();
}

function withBakedLamps(model) {
  const { direct, indirect } = model;
  return Object.assign(model, {
    direct(input, builder) {
      const lights = builder.lightsNode.getLights(), { light } = input.lightNode, baked = _bakedNodes.get(builder);
      const role = light && baked ? roleOf(light, lights, lights.length) : LIVE;
      if (role === SKIPPED || (role !== LIVE && baked.nodes)) return;
      direct.call(this, role === LIVE ? input : { ...input, reflectedLight: { ...input.reflectedLight, directDiffuse: NO_DIFFUSE } }, builder);
    },
    indirect(builder) {
      const baked = _bakedNodes.get(builder), { irradiance, iblIrradiance, radiance } = builder.context;
      if (baked) {
        irradiance.assign(baked.irradiance);
        iblIrradiance?.mulAssign(0);
        if (baked.nodes && builder.material.roughness !== undefined) radiance.assign(baked.nodes.radiance(irradiance.div(Math.PI)));
      }
      indirect.call(this, builder);
    },
  });
}
