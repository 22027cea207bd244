using System;
using System.Collections.Generic;
using System.Linq;
using UnityEditor.AssetImporters;
using UnityEngine;
using UnityEngine.Rendering;

namespace Drawless
{
    /// <summary>A level's colliders, as its collision file holds them.</summary>
    [Serializable]
    public class DrawlessColliders
    {
        const int PlaceSize = 8;  // a position, a quaternion and a scale

        [Serializable]
        public class Shape
        {
            public float[] points;
            public int[] triangles;
            public float[] places;
            public float[] stretches;
            public int[] sources;
            public bool convex;
        }

        [Serializable]
        public class Source
        {
            public string name;
            public string instancer;
            public string properties;
        }

        public float fbx_scale;
        public Shape[] shapes;
        public Shape[] moving_shapes;
        public Source[] sources;

        /// <summary>Adds the colliders. `followed` has the kept objects that carry theirs, by source.</summary>
        public void AddTo(GameObject root, Dictionary<int, Transform> followed, AssetImportContext context)
        {
            var all = shapes.Concat(moving_shapes ?? new Shape[0]).ToArray();
            if (all.Length == 0)
                return;
            var parent = new GameObject("Colliders").transform;
            parent.SetParent(root.transform, false);
            parent.localScale = Vector3.one * fbx_scale * ((UnityEditor.ModelImporter)
                UnityEditor.AssetImporter.GetAtPath(context.assetPath)).globalScale;
            for (var number = 0; number < all.Length; number++)
            {
                var shape = all[number];
                var mesh = MeshOf(shape, "Collider_" + number);
                context.AddObjectToAsset(mesh.name, mesh);
                for (var place = 0; place < shape.places.Length / PlaceSize; place++)
                {
                    var item = Placed(shape, place, mesh, parent);
                    if (shape.sources != null && place < shape.sources.Length)
                        Link(item, shape.sources[place], followed);
                    if (number >= shapes.Length)  // a collider that moves pushes things only as a kinematic body
                        item.AddComponent<Rigidbody>().isKinematic = true;
                }
            }
        }

        static GameObject Placed(Shape shape, int place, Mesh mesh, Transform parent)
        {
            var at = place * PlaceSize;
            var places = shape.places;
            var stretches = shape.stretches;
            var item = new GameObject(mesh.name + "_" + place).transform;
            item.SetParent(parent, false);
            item.localPosition = Point(places, at);
            item.localRotation = new Quaternion(places[at + 3], -places[at + 4], -places[at + 5], places[at + 6]);
            item.localScale = places[at + 7] * (stretches == null || stretches.Length == 0 ? Vector3.one
                : new Vector3(stretches[3 * place], stretches[3 * place + 1], stretches[3 * place + 2]));
            var collider = item.gameObject.AddComponent<MeshCollider>();
            collider.convex = shape.convex;
            collider.sharedMesh = mesh;
            return item.gameObject;
        }

        void Link(GameObject item, int number, Dictionary<int, Transform> followed)
        {
            var source = item.AddComponent<DrawlessSource>();
            source.objectName = sources[number].name;
            source.instancer = sources[number].instancer ?? "";
            source.properties = string.IsNullOrEmpty(sources[number].properties) ? "{}" : sources[number].properties;
            Transform kept;
            if (followed.TryGetValue(number, out kept) && kept != null)
                item.transform.SetParent(kept, true);
        }

        // Unity mirrors X on import, which also turns the triangles over.
        static Vector3 Point(float[] numbers, int at)
        {
            return new Vector3(-numbers[at], numbers[at + 1], numbers[at + 2]);
        }

        static Mesh MeshOf(Shape shape, string name)
        {
            var mesh = new Mesh { name = name, indexFormat = IndexFormat.UInt32 };
            mesh.vertices = Enumerable.Range(0, shape.points.Length / 3).Select(i => Point(shape.points, 3 * i)).ToArray();
            mesh.triangles = Enumerable.Reverse(shape.triangles).ToArray();
            return mesh;
        }
    }
}
