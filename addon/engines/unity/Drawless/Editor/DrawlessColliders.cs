using System;
using System.Linq;
using UnityEditor.AssetImporters;
using UnityEngine;
using UnityEngine.Rendering;

namespace Drawless
{
    /// <summary>A level's static colliders, as its collision file holds them.</summary>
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
        }

        public float fbx_scale;
        public Shape[] shapes;

        public void AddTo(GameObject root, AssetImportContext context)
        {
            if (shapes.Length == 0)
                return;
            var parent = new GameObject("Colliders").transform;
            parent.SetParent(root.transform, false);
            parent.localScale = Vector3.one * fbx_scale * ((UnityEditor.ModelImporter)
                UnityEditor.AssetImporter.GetAtPath(context.assetPath)).globalScale;
            for (var number = 0; number < shapes.Length; number++)
            {
                var mesh = MeshOf(shapes[number], "Collider_" + number);
                context.AddObjectToAsset(mesh.name, mesh);
                var places = shapes[number].places;
                for (var at = 0; at < places.Length; at += PlaceSize)
                {
                    var item = new GameObject(mesh.name + "_" + at / PlaceSize).transform;
                    item.SetParent(parent, false);
                    item.localPosition = Point(places, at);
                    item.localRotation = new Quaternion(places[at + 3], -places[at + 4], -places[at + 5], places[at + 6]);
                    item.localScale = Vector3.one * places[at + 7];
                    item.gameObject.AddComponent<MeshCollider>().sharedMesh = mesh;
                }
            }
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
