#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D picture;
void main() { colour = texture(picture, place); }
