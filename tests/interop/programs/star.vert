#version 450
layout(location = 0) in vec2 position;
layout(location = 0) out vec2 place;
void main() {
    gl_Position = vec4(position, 0, 1);
    place = (position + 1) / 2;
}
