"""GLSL for the 3-D views. The first pass leaves a colour in RGB and the nearness in pixels in A; 0 is the ground.

vispy finds only one variable in a declaration.
"""

POINT_VERTEX = """
attribute vec3 position;
attribute float value;
uniform mat4 to_pixels;
uniform vec3 half_size;
uniform vec3 colour;
uniform vec3 box_low;
uniform vec3 box_high;
uniform vec2 span;
uniform float mode;
uniform float size;
uniform float lift;
uniform float brightness;
uniform sampler2D table;
varying vec4 own;

void main() {
    vec3 at = (to_pixels * vec4(position, 1.0)).xyz + vec3(0.0, 0.0, lift);
    gl_Position = vec4(at.xy / half_size.xy, -at.z / (abs(at.z) + half_size.z), 1.0);
    gl_PointSize = size;
    vec3 rgb = colour;
    if (mode > 1.5) rgb = mod(floor(value / vec3(65536.0, 256.0, 1.0)), 256.0) / 255.0;
    else if (mode > 0.5 && abs(value) < 1e38)
        rgb = texture2DLod(table, vec2(clamp((value - span.x) / span.y, 0.002, 0.998), 0.5), 0.0).rgb;
    bool outside = any(lessThan(position, box_low)) || any(greaterThan(position, box_high));
    own = vec4(rgb * (outside ? 0.25 : brightness), max(at.z + 1e5, 1.0));
}
"""

POINT_FRAGMENT = """
#version 120
uniform float size;
varying vec4 own;

void main() {
    if (size > 3.0 && length(gl_PointCoord - 0.5) > 0.52) discard;
    gl_FragColor = own;
}
"""

SCREEN_VERTEX = """
attribute vec2 corner;
varying vec2 place;

void main() {
    place = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""

PROJECTION_FRAGMENT = """
uniform sampler3D volume;
uniform mat4 to_box;
uniform vec3 half_size;
uniform vec3 voxels;
varying vec2 place;

void main() {
    vec3 start = (to_box * vec4(place * half_size.xy, 0.0, 1.0)).xyz, along = normalize(to_box[2].xyz) + 1e-7;
    vec3 a = -start / along, b = (1.0 - start) / along, near = min(a, b), far = max(a, b);
    float from = max(max(near.x, near.y), near.z), to = min(min(far.x, far.y), far.z);
    if (from >= to) discard;
    float stride = 1.0 / length(along * voxels), most = 0.0;
    for (float t = from + 0.5 * min(stride, to - from); t < to; t += stride) most = max(most, texture3D(volume, start + t * along).r);
    gl_FragColor = vec4(vec3(most), 1.0);
}
"""

# Eye-dome lighting: a pixel darkens by how far its neighbours stand in front of it.
SHADING_FRAGMENT = """
uniform sampler2D scene;
uniform vec2 reach;
uniform float strength;
varying vec2 place;

void main() {
    vec2 at = vec2(0.5, -0.5) * place + 0.5;
    vec4 own = texture2D(scene, at);
    float shade = 0.0;
    for (int i = 0; i < 4; i++) {
        vec2 towards = vec2(i == 0 ? 1.0 : i == 1 ? -1.0 : 0.0, i == 2 ? 1.0 : i == 3 ? -1.0 : 0.0);
        float rise = max(texture2D(scene, at + towards * reach).a - own.a, 0.0);
        shade += rise / (rise + 9.0);
    }
    vec3 ground = mix(vec3(0.047, 0.055, 0.071), vec3(0.105, 0.125, 0.16), at.y);
    gl_FragColor = vec4(own.a > 0.0 ? own.rgb * exp(-strength * shade) : ground, 1.0);
}
"""
