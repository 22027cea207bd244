// Gives materials the light of probes and the reflections of rooms, in WebGLRenderer. baked.js calls it.

import { shading } from './probes.js';
import { REFLECTING } from './reflections.js';

const _shadingUniforms = {
  drawlessViewToLevel: { value: shading.viewToLevel }, drawlessLight: { value: shading.light },
  drawlessRooms: { value: new Float32Array(9) }, drawlessRoomCount: { value: 0 }, drawlessPanoramas: { value: null },
};
let _lastRoot = 0;

// WebGLRenderer sends a material's uniforms only when the material or the program changes, so it is made to forget that.
export function prepareDraw(probes, renderer, camera, object, isProbed) {
  probes.prepare(object, camera, isProbed);
  const { root, reflections } = shading, { drawlessRooms, drawlessRoomCount, drawlessPanoramas } = _shadingUniforms;
  drawlessRooms.value = reflections?.rooms ?? drawlessRooms.value;
  drawlessRoomCount.value = reflections?.count ?? 0;
  drawlessPanoramas.value = reflections?.texture ?? null;
  if (isProbed || root !== _lastRoot) renderer.state.useProgram(null);
  _lastRoot = root;
}

// With `adds`, the baked light adds to the scene's ambient light and reflections, and does not replace them.
export function withProbes(shader, isProbed, adds) {
  Object.assign(shader.uniforms, _shadingUniforms);
  const assign = adds ? '+=' : '=';
  shader.fragmentShader = shader.fragmentShader.replace('void main() {', `
    uniform mat4 drawlessViewToLevel, drawlessLight[3];
    #ifdef STANDARD
      ${REFLECTING}
    #endif
    $&`).replace('#include <lights_fragment_end>', `${isProbed ? `
      vec4 facing = vec4(geometryNormal, 1.0);
      vec3 bakedLight = max(vec3(dot(facing, drawlessLight[0] * facing), dot(facing, drawlessLight[1] * facing), dot(facing, drawlessLight[2] * facing)), 0.0);
      irradiance ${assign} PI * bakedLight;` : `
      #ifdef USE_LIGHTMAP
        vec3 bakedLight = lightMapIrradiance / PI;
      #else
        vec3 bakedLight = vec3(0.0);
      #endif`}
    #ifdef STANDARD
      radiance ${assign} drawlessReflection(geometryPosition, geometryNormal, geometryViewDir, material.roughness, bakedLight);
      #ifdef USE_CLEARCOAT
        clearcoatRadiance ${assign} drawlessReflection(geometryPosition, geometryClearcoatNormal, geometryViewDir, material.clearcoatRoughness, bakedLight);
      #endif
    #endif
    $&`);
}
