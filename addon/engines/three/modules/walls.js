// Tells when a game has made walls see-through. The visible sets then no longer hold, and everything is drawn.

import { BackSide, NoBlending, NormalBlending } from 'three';

// Whether a material covers all that lies behind it. A shader of the game's own is taken at its word.
export function isSolid(material) {
  return material.visible && material.colorWrite && material.depthWrite && material.depthTest && material.side !== BackSide
    && !(material.transparent || material.wireframe || material.alphaHash || material.alphaTest > 0 || material.transmission > 0)
    && (material.blending === NormalBlending || material.blending === NoBlending) && !material.clippingPlanes?.length;
}

// Whether the whole pass looks through walls, as a section or a wireframe view does.
export function looksThroughWalls({ overrideMaterial }, renderer) {
  return Boolean(renderer?.clippingPlanes?.length || (overrideMaterial && !isSolid(overrideMaterial)));
}
