using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using UnityEngine;

namespace Drawless
{
    /// <summary>
    /// Gives the scene's light probes the light that Drawless baked. DrawlessImporter adds this component, and a light
    /// probe group with the same places. Only Unity's Generate Lighting can turn that group into the scene's probes.
    /// </summary>
    [ExecuteAlways]
    public class DrawlessProbes : MonoBehaviour
    {
        const int Version = 1;
        const float RatioSteps = 32;
        const float PlacesInMetre = 100;
        static readonly float[] MirroredInX = { 1, 1, 1, -1, -1, 1, 1, -1, 1 };  // the sign of each term

        [HideInInspector] public Vector3[] places = new Vector3[0];
        [HideInInspector] public float[] terms = new float[0];  // for each probe, nine times red, green and blue

        public void Unpack(string text)
        {
            var packed = Convert.FromBase64String(text);
            var unpacked = new MemoryStream();
            using (var stream = new DeflateStream(new MemoryStream(packed, 2, packed.Length - 2), CompressionMode.Decompress))
                stream.CopyTo(unpacked);
            var bytes = unpacked.ToArray();
            if (BitConverter.ToInt32(bytes, 0) != Version)
                return;
            var count = BitConverter.ToInt32(bytes, 12);
            var start = 52 + 24 * BitConverter.ToInt32(bytes, 4) + 32 * BitConverter.ToInt32(bytes, 8);
            var means = start + 12 * count + (36 + 4 * 48) * BitConverter.ToInt32(bytes, 16);
            var ratios = means + 6 * count;
            places = new Vector3[count];
            terms = new float[27 * count];
            for (var probe = 0; probe < count; probe++)
            {
                var at = start + 12 * probe;
                places[probe] = new Vector3(-BitConverter.ToSingle(bytes, at), BitConverter.ToSingle(bytes, at + 4),
                    BitConverter.ToSingle(bytes, at + 8));
                for (var own = 0; own < 27; own++)
                {
                    var mean = Mathf.HalfToFloat(BitConverter.ToUInt16(bytes, means + 6 * probe + 2 * (own % 3)));
                    var ratio = own < 3 ? 1 : unchecked((sbyte)bytes[ratios + 24 * probe + own - 3]) / RatioSteps;
                    terms[27 * probe + own] = mean * ratio * MirroredInX[own / 3];
                }
            }
        }

        void Start() { Apply(); }

        /// <summary>Call it again after Generate Lighting, or after the scene's probes are tetrahedralized anew.</summary>
        [ContextMenu("Apply")]
        public void Apply()
        {
            var probes = LightmapSettings.lightProbes;
            if (probes == null)
                return;
            var numbers = new Dictionary<Vector3Int, int>();
            for (var probe = 0; probe < places.Length; probe++)
                numbers[Vector3Int.RoundToInt(transform.TransformPoint(places[probe]) * PlacesInMetre)] = probe;
            var positions = probes.positions;
            var light = probes.bakedProbes;
            for (var number = 0; number < positions.Length; number++)
            {
                int probe;
                if (!numbers.TryGetValue(Vector3Int.RoundToInt(positions[number] * PlacesInMetre), out probe))
                    continue;
                for (var own = 0; own < 27; own++)
                    light[number][own % 3, own / 3] = terms[27 * probe + own];
            }
            probes.bakedProbes = light;
        }
    }
}
