// draw_opengl OUT_FOLDER VERTEX_SHADER FRAGMENT_SHADER egl|glx
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <cuda_gl_interop.h>

#include <fstream>
#include <string>

#include "scene.h"

static bool start_egl() {
    EGLDeviceEXT device;
    EGLint count, wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
    PFNEGLQUERYDEVICESEXTPROC(eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    return eglInitialize(display, nullptr, nullptr) && eglBindAPI(EGL_OPENGL_API) &&
           eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, eglCreateContext(display, nullptr, EGL_NO_CONTEXT, wanted));
}

static bool start_glx() {
    Display *display = XOpenDisplay(nullptr);
    if (!display) return false;
    int count, wanted[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, size[] = {GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None};
    GLXFBConfig config = *glXChooseFBConfig(display, 0, wanted, &count);
    GLXPbuffer surface = glXCreatePbuffer(display, config, size);
    return glXMakeContextCurrent(display, surface, surface, glXCreateNewContext(display, config, GLX_RGBA_TYPE, nullptr, True));
}

static void attach(GLuint program, GLenum kind, const char *path) {
    std::string source;
    std::getline(std::ifstream(path), source, '\0');
    const char *text = source.c_str();
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &text, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

int main(int, char **arguments) {
    if (!(strcmp(arguments[4], "glx") ? start_egl() : start_glx())) return puts("there is no OpenGL context"), 1;
    GLuint program = glCreateProgram(), layout, vertices, textures[2], frame_buffer;
    attach(program, GL_VERTEX_SHADER, arguments[2]);
    attach(program, GL_FRAGMENT_SHADER, arguments[3]);
    glLinkProgram(program);
    glUseProgram(program);
    glGenVertexArrays(1, &layout);
    glBindVertexArray(layout);
    glGenBuffers(1, &vertices);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glBufferData(GL_ARRAY_BUFFER, VERTICES * sizeof(float2), nullptr, GL_DYNAMIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, nullptr);
    glEnableVertexAttribArray(0);
    // The first is drawn into, and the second stays bound.
    glGenTextures(2, textures);
    for (GLuint texture : textures) {
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
        for (GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER}) glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
    }
    glGenFramebuffers(1, &frame_buffer);
    glBindFramebuffer(GL_FRAMEBUFFER, frame_buffer);
    glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, textures[0], 0);
    glViewport(0, 0, SIZE, SIZE);
    glClearColor(0, 0, 0, 1);

    cudaGraphicsResource_t resources[2];
    CK(cudaGraphicsGLRegisterBuffer(&resources[0], vertices, cudaGraphicsRegisterFlagsWriteDiscard));
    CK(cudaGraphicsGLRegisterImage(&resources[1], textures[1], GL_TEXTURE_2D, cudaGraphicsRegisterFlagsSurfaceLoadStore));
    for (int frame = 0; frame < FRAMES; frame++) {
        void *pointer;
        size_t size;
        cudaArray_t array;
        CK(cudaGraphicsMapResources(2, resources));
        CK(cudaGraphicsResourceGetMappedPointer(&pointer, &size, resources[0]));
        CK(cudaGraphicsSubResourceGetMappedArray(&array, resources[1], 0, 0));
        fill(pointer, surface_of(array), frame, nullptr);
        CK(cudaGraphicsUnmapResources(2, resources));

        vector<uint32_t> pixels(SIZE * SIZE);
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_TRIANGLES, 0, VERTICES);
        glReadPixels(0, 0, SIZE, SIZE, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
        judge(pixels, frame, arguments[1]);
    }
    for (auto resource : resources) CK(cudaGraphicsUnregisterResource(resource));
    expect("OpenGL has no error", glGetError() == GL_NO_ERROR);
    return finish();
}
