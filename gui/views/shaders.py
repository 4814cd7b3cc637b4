"""The GLSL of the 3-D views, which are drawn in two passes.

The first pass draws points, surfaces and volumes into a float texture. RGB is the colour, and A is the nearness: the distance
towards the viewer in pixels, offset to be at least 1. Where nothing was drawn, A stays 0. The second pass shades
that texture by its nearness and fills in the background.

vispy finds variables with a regular expression, so each needs a declaration of its own.
"""

from voxlume.gui.views.camera import NEAREST_W

_PERSPECTIVE = f"""
uniform float convergence;    // 1 over the focal length in pixels, or 0 without perspective

const float NEAREST_W = {NEAREST_W};

// In perspective, a step in depth counts as many pixels as the same step sideways would cover there.
float towards_viewer(vec4 projected) {{
    return convergence > 0.0 ? -log(max(projected.w, NEAREST_W)) / convergence : projected.z;
}}
"""

POINT_VERTEX = (
    _PERSPECTIVE
    + """
attribute vec3 position;
attribute float value;
attribute float stays;        // 0 for a point that cleaning has removed

uniform mat4 to_pixels;       // to pixels from the middle of the view: right, up, towards the viewer, and w
uniform vec4 across_slab;     // the position's product with this lies from -1 to 1 within the section
uniform float removal_mode;   // 0: `stays` means nothing, 1: removed points are hidden, 2: they have `removed_colour`
uniform vec3 removed_colour;
uniform vec3 half_size;       // half the image's width and height, and the depth scale, in pixels
uniform float size;           // the diameter in pixels
uniform float lift;           // pixels by which the point is moved towards the viewer
uniform float colour_mode;    // 0: `colour`, 1: `value` through the colour map, 2: `value` is a packed colour
uniform vec3 colour;
uniform vec3 infinite_colour;
uniform sampler2D colour_map;
uniform vec2 span;            // the value at the colour map's low end, and the distance to its high end
uniform vec3 box_low;
uniform vec3 box_high;
uniform float brightness;

varying vec4 colour_and_nearness;

const float MAX_FINITE = 1e38;           // neither NaN nor infinity is below this, and GLSL 1.20 has no isnan
const float FIRST_TEXEL = 0.002;         // the middles of the first and the last of the colour map's 256 texels
const float LAST_TEXEL = 0.998;
const float OUTSIDE_BRIGHTNESS = 0.25;   // points outside the box are dim, but still give context
const float NEARNESS_OFFSET = 1e5;       // pixels; keeps the nearness positive far behind the view's centre
const vec4 CLIPPED = vec4(2.0, 2.0, 2.0, 1.0);

vec3 point_colour() {
    if (colour_mode > 1.5) {
        vec3 shifted = floor(value / vec3(65536.0, 256.0, 1.0));
        return mod(shifted, 256.0) / 255.0;
    }
    if (colour_mode > 0.5 && abs(value) < MAX_FINITE) {
        float fraction = clamp((value - span.x) / span.y, FIRST_TEXEL, LAST_TEXEL);
        return texture2DLod(colour_map, vec2(fraction, 0.5), 0.0).rgb;
    }
    return colour_mode > 0.5 && value > MAX_FINITE ? infinite_colour : colour;
}

void main() {
    vec4 projected = to_pixels * vec4(position, 1.0);
    vec3 pixel = vec3(projected.xy / projected.w, towards_viewer(projected) + lift);
    // This maps every depth into (-1, 1), so that no near or far plane cuts the cloud.
    float depth = -pixel.z / (abs(pixel.z) + half_size.z);
    gl_Position = vec4(pixel.xy / half_size.xy, depth, 1.0);
    gl_PointSize = size;

    bool is_removed = removal_mode > 0.5 && stays < 0.5;
    bool is_in_slab = abs(dot(across_slab, vec4(position, 1.0))) <= 1.0;
    if (!is_in_slab || projected.w < NEAREST_W || (is_removed && removal_mode < 1.5)) {
        gl_Position = CLIPPED;
    }

    bool outside = any(lessThan(position, box_low)) || any(greaterThan(position, box_high));
    float gain = outside ? OUTSIDE_BRIGHTNESS : brightness;
    float nearness = max(pixel.z + NEARNESS_OFFSET, 1.0);
    colour_and_nearness = vec4((is_removed ? removed_colour : point_colour()) * gain, nearness);
}
"""
)

POINT_FRAGMENT = """
#version 120
uniform float size;

varying vec4 colour_and_nearness;

const float MAX_SQUARE_SIZE = 3.0;   // pixels; a point this small has too few of them to be round
const float DISC_RADIUS = 0.52;      // of the point's size; a little over half, to keep the pixels on the rim

void main() {
    if (size > MAX_SQUARE_SIZE && length(gl_PointCoord - 0.5) > DISC_RADIUS) {
        discard;
    }
    gl_FragColor = colour_and_nearness;
}
"""

SURFACE_VERTEX = (
    _PERSPECTIVE
    + """
attribute vec3 position;

uniform mat4 to_pixels;       // these two as for points
uniform vec3 half_size;

varying vec4 projected_place;
varying vec3 place;

void main() {
    place = position;
    projected_place = to_pixels * vec4(position, 1.0);
    // With this z, OpenGL cuts the facet off where w falls below NEAREST_W.
    gl_Position = vec4(projected_place.xy / half_size.xy, -NEAREST_W, projected_place.w);
}
"""
)

# Each facet is lit from above the viewer, on either side.
SURFACE_FRAGMENT = (
    "#version 120"
    + _PERSPECTIVE
    + """
uniform vec3 half_size;
uniform vec4 across_slab;
uniform vec3 colour;
uniform vec3 box_low;
uniform vec3 box_high;
uniform float brightness;

varying vec4 projected_place;
varying vec3 place;

const vec3 LIGHT = vec3(-0.25, 0.65, 0.72);
const float AMBIENT = 0.4;
const float OUTSIDE_BRIGHTNESS = 0.25;   // these two as for points
const float NEARNESS_OFFSET = 1e5;
const float SETBACK = 3.0;               // pixels, so that points which lie on the surface show

void main() {
    vec3 normal = normalize(cross(dFdx(projected_place.xyz), dFdy(projected_place.xyz)));
    if (abs(dot(across_slab, vec4(place, 1.0))) > 1.0) {
        discard;
    }
    float light = AMBIENT + (1.0 - AMBIENT) * abs(dot(normal, LIGHT));
    bool outside = any(lessThan(place, box_low)) || any(greaterThan(place, box_high));
    float gain = outside ? OUTSIDE_BRIGHTNESS : brightness;

    // The points' depth is not linear, so it cannot be interpolated between a large facet's corners.
    float z = towards_viewer(projected_place) - SETBACK;
    gl_FragDepth = 0.5 - 0.5 * z / (abs(z) + half_size.z);
    gl_FragColor = vec4(colour * light * gain, max(z + NEARNESS_OFFSET, 1.0));
}
"""
)

# For the programs that compute every pixel of the image.
SCREEN_VERTEX = """
attribute vec2 corner;

varying vec2 screen_position;   // from -1 to 1 across the image

void main() {
    screen_position = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""

# A maximum intensity projection, by marching each pixel's ray through the volume.
PROJECTION_FRAGMENT = """
uniform sampler3D volume;
uniform vec3 voxel_counts;   // along x, y and z
uniform mat4 to_texture;     // from pixels to the unit cube that the volume fills
uniform vec3 half_size;      // x and y are half the image's width and height, in pixels

varying vec2 screen_position;

const float EPSILON = 1e-7;   // keeps a ray along an axis from dividing by zero

void main() {
    vec3 origin = (to_texture * vec4(screen_position * half_size.xy, 0.0, 1.0)).xyz;
    vec3 direction = normalize(to_texture[2].xyz) + EPSILON;

    // The slab method: the ray is in the cube while it is between all three pairs of faces.
    vec3 t_low_faces = -origin / direction;
    vec3 t_high_faces = (1.0 - origin) / direction;
    vec3 t_near = min(t_low_faces, t_high_faces);
    vec3 t_far = max(t_low_faces, t_high_faces);
    float t_enter = max(max(t_near.x, t_near.y), t_near.z);
    float t_exit = min(min(t_far.x, t_far.y), t_far.z);
    if (t_enter >= t_exit) {
        discard;
    }

    // One sample for each voxel's length, and at least one where the ray only grazes the cube.
    // The samples are counted first: far from the origin, adding a step to t may leave it unchanged.
    vec3 entry = origin + t_enter * direction;
    vec3 passage = (t_exit - t_enter) * direction;
    float voxels_passed = min(length(passage * voxel_counts), length(voxel_counts));
    float sample_count = max(ceil(voxels_passed), 1.0);
    float maximum = 0.0;
    for (float index = 0.0; index < sample_count; index += 1.0) {
        float fraction = (index + 0.5) / sample_count;
        maximum = max(maximum, texture3D(volume, entry + fraction * passage).r);
    }
    gl_FragColor = vec4(vec3(maximum), 1.0);
}
"""

# Eye-dome lighting: a pixel darkens by how far its four neighbours stand in front of it.
SHADING_FRAGMENT = """
uniform sampler2D scene;          // the first pass
uniform vec2 neighbour_distance;  // in texture coordinates
uniform float strength;           // 0 turns the shading off

varying vec2 screen_position;

// Pixels of depth at which a neighbour has half of its full effect. It saturates, so that outlines are not black.
const float HALF_EFFECT_DEPTH = 9.0;
const vec3 BACKGROUND_BOTTOM = vec3(0.047, 0.055, 0.071);
const vec3 BACKGROUND_TOP = vec3(0.105, 0.125, 0.16);

float occlusion_from(vec2 direction, vec2 uv, float nearness) {
    float neighbour_nearness = texture2D(scene, uv + direction * neighbour_distance).a;
    float in_front = max(neighbour_nearness - nearness, 0.0);
    return in_front / (in_front + HALF_EFFECT_DEPTH);
}

void main() {
    // This flips the image: OpenGL's rows run upwards, and a QImage's downwards.
    vec2 uv = vec2(0.5, -0.5) * screen_position + 0.5;
    vec4 texel = texture2D(scene, uv);
    float nearness = texel.a;

    float occlusion = occlusion_from(vec2(1.0, 0.0), uv, nearness);
    occlusion += occlusion_from(vec2(-1.0, 0.0), uv, nearness);
    occlusion += occlusion_from(vec2(0.0, 1.0), uv, nearness);
    occlusion += occlusion_from(vec2(0.0, -1.0), uv, nearness);

    vec3 shaded = texel.rgb * exp(-strength * occlusion);
    vec3 background = mix(BACKGROUND_BOTTOM, BACKGROUND_TOP, uv.y);
    gl_FragColor = vec4(nearness > 0.0 ? shaded : background, 1.0);
}
"""
