using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;
using UnityEditor;
using UnityEngine;
using UnityEngine.Rendering;

namespace Drawless
{
    /// <summary>An object's render key, from FBX user properties. Kept objects hold them as typed.</summary>
    public class DrawlessKey
    {
        readonly Dictionary<string, string> texts = new Dictionary<string, string>();

        public DrawlessKey(string[] names, object[] values)
        {
            for (var i = 0; i < names.Length; i++)
                texts[names[i]] = Convert.ToString(values[i], CultureInfo.InvariantCulture).Trim();
        }

        public void Apply(GameObject item)
        {
            var layer = Number("layer");
            if (layer >= 0 && layer < 32)
                item.layer = layer;
            else
                Debug.LogWarning("Drawless: " + item.name + " stays on layer 0: Unity has no layer " + layer + ".");

            var flags = (StaticEditorFlags)Number("static_flags");
            if (Regex.IsMatch(item.name, @"^Batch_\d+(_\d+)?(_LOD\d+)?$"))
                flags &= ~StaticEditorFlags.BatchingStatic;  // it is merged already, and would only be copied
            GameObjectUtility.SetStaticEditorFlags(item, flags);

            var renderer = item.GetComponent<Renderer>();
            if (renderer == null)
                return;
            renderer.shadowCastingMode = IsOn("shadows_only", false) ? ShadowCastingMode.ShadowsOnly
                : IsOn("cast_shadows", true) ? ShadowCastingMode.On : ShadowCastingMode.Off;
            renderer.receiveShadows = IsOn("receive_shadows", true);
            renderer.sortingOrder = Number("sorting_order");
            renderer.sortingLayerID = SortingLayerId(Number("sorting_layer"));
            renderer.lightProbeUsage = Choice("light_probe_usage", renderer.lightProbeUsage);
            renderer.reflectionProbeUsage = Choice("reflection_probe_usage", renderer.reflectionProbeUsage);
        }

        // Returns the number of the source whose collider follows this object, or -1.
        public int Collider()
        {
            return Text("drawless_collider") == "" ? -1 : Number("drawless_collider");
        }

        // Returns the share of the screen below which each level gives way, if this is a LOD group that Drawless made.
        public float[] LodHeights()
        {
            return Text("drawless_lod_heights").Split(new[] { ' ' }, StringSplitOptions.RemoveEmptyEntries)
                .Select(text => float.Parse(text, CultureInfo.InvariantCulture)).ToArray();
        }

        // The number is a layer's ID, or else its place counted from the default layer.
        static int SortingLayerId(int number)
        {
            return SortingLayer.IsValid(number) ? number
                : SortingLayer.layers.FirstOrDefault(layer => layer.value == number).id;
        }

        string Text(string name)
        {
            string text;
            return texts.TryGetValue(name, out text) ? text : "";
        }

        int Number(string name)
        {
            double number;
            return double.TryParse(Text(name), NumberStyles.Float, CultureInfo.InvariantCulture, out number)
                ? unchecked((int)(long)number) : 0;
        }

        bool IsOn(string name, bool otherwise)
        {
            return Text(name) == "" ? otherwise
                : !Regex.IsMatch(Text(name), @"^(false|no|off|0|0\.0)$", RegexOptions.IgnoreCase);
        }

        // Reads an enum by number or by name: 1, "BlendProbes" or "blend probes".
        T Choice<T>(string name, T otherwise) where T : struct
        {
            T choice;
            return Enum.TryParse(Regex.Replace(Text(name), "[ _]", ""), true, out choice) ? choice : otherwise;
        }
    }
}
