// Finds the lights of a scene, since neither renderer exposes its own list.

// The visible lights below an object. The array is reused, so only its first `count` are valid.
export class LightList {
  lights = [];
  count = 0;

  collect(root) {
    this.lights.fill(null, 0, this.count);
    this.count = 0;
    this.#add(root);
    return this;
  }

  #add(object) {
    if (!object.visible) return;
    if (object.isLight) this.lights[this.count++] = object;
    const { children } = object;
    for (let number = 0; number < children.length; number++) this.#add(children[number]);
  }

  // Whether this frustum is that of a shadow which is drawn only on request, and kept for later frames.
  keepsShadowOf({ planes }) {
    for (let number = 0; number < this.count; number++) {
      const { castShadow, shadow } = this.lights[number];
      for (let part = 0; castShadow && shadow && !shadow.autoUpdate && part < shadow.getViewportCount(); part++) {
        const own = shadow.getFrustum(part).planes;
        if (own[0].equals(planes[0]) && own[2].equals(planes[2])) return true;
      }
    }
    return false;
  }
}
