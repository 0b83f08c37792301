// A Windows program that does what its first argument says. IMPORT names a function like cuDriverGetVersion to import.
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

#include <tlhelp32.h>

#ifdef IMPORT
int IMPORT(int *version);
#endif

// The header of a .NET program, for a test to point the image's headers to.
__attribute__((section(".dotnet"), used)) static const IMAGE_COR20_HEADER dot_net = {
    .cb = sizeof dot_net, .MajorRuntimeVersion = 2, .MinorRuntimeVersion = 5, .Flags = COMIMAGE_FLAGS_ILONLY};

static void print(const wchar_t *text) {
    static char bytes[1 << 16];
    WideCharToMultiByte(CP_UTF8, 0, text ? text : L"(none)", -1, bytes, sizeof bytes, NULL, NULL);
    printf("[%s]\n", bytes);
}

static int print_version(int (*ask)(int *)) {
    int version = 0;
    if (!ask || ask(&version)) return 1;
    printf("%d\n", version);
    return 0;
}

static int load(HMODULE library) {
    FARPROC ask = GetProcAddress(library, "cuDriverGetVersion");
    return print_version((void *)(ask ? ask : GetProcAddress(library, "dependency_version")));
}

static int locate(HMODULE library) {
    wchar_t file[MAX_PATH];
    return library && GetModuleFileNameW(library, file, MAX_PATH) ? print(file), 0 : 1;
}

static int echo(int count, wchar_t **words) {
    wchar_t folder[MAX_PATH];
    for (int index = 0; index < count; index++) print(words[index]);
    print(_wgetenv(L"PROBE"));
    print(_wgetcwd(folder, MAX_PATH));
    for (int byte; (byte = getchar()) != EOF;) putchar(byte);
    fputs("to stderr\n", stderr);
    return 0;
}

static int print_first_import(void) {
    char *base = (char *)GetModuleHandleW(NULL);
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_IMPORT_DESCRIPTOR *first = (void *)(base + headers->OptionalHeader.DataDirectory[1].VirtualAddress);
    return puts(base + first->Name) < 0;
}

static int print_processes(void) {
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W process = {.dwSize = sizeof process};
    for (BOOL more = Process32FirstW(all, &process); more; more = Process32NextW(all, &process)) print(process.szExeFile);
    return 0;
}

static volatile int was_interrupted;

static BOOL WINAPI note_interrupt(DWORD event) { return was_interrupted = TRUE; }

// As if the user had pressed Ctrl-C, which every process on the console gets.
static int interrupt(void) {
    SetConsoleCtrlHandler(note_interrupt, TRUE);
    GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    for (int waited = 0; !was_interrupted && waited < 6000; waited++) Sleep(10);
    Sleep(1000);
    return was_interrupted ? 33 : 1;
}

// Writes its process id to a file, and waits for another to appear.
static int linger(const wchar_t *own, const wchar_t *awaited) {
    FILE *file = _wfopen(L"partial", L"w");
    fprintf(file, "%lu", GetCurrentProcessId());
    fclose(file);
    _wrename(L"partial", own);
    for (int waited = 0; _waccess(awaited, 0) && waited < 12000; waited++) Sleep(10);
    return 0;
}

// Tells whether the process that `linger` named ends within some milliseconds.
static int watch(const wchar_t *named, int patience) {
    unsigned long id = 0;
    for (int waited = 0; _waccess(named, 0) && waited < 6000; waited++) Sleep(10);
    if (fscanf(_wfopen(named, L"r"), "%lu", &id) != 1) return 1;
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, id);
    return puts(process && WaitForSingleObject(process, patience) == WAIT_TIMEOUT ? "running" : "ended") < 0;
}

static int start(const wchar_t *how, wchar_t *line) {
#define HOW(name) !wcscmp(how, L##name)
    if (HOW("system")) return _wsystem(line);
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    DWORD flags = HOW("suspended") ? CREATE_SUSPENDED : HOW("console") ? CREATE_NO_WINDOW : 0, code;
    void *environment = HOW("bare") ? "A=B\0" : NULL;
    HANDLE token = NULL;
    if (HOW("as-user")) OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &token);
    if (!(token ? CreateProcessAsUserW(token, NULL, line, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &child)
                : CreateProcessW(NULL, line, NULL, NULL, TRUE, flags, environment, NULL, &startup, &child)))
        return fprintf(stderr, "cannot start %ls: error %lu\n", line, GetLastError()), 1;
    if (HOW("leave")) return 0;
    if (HOW("suspended") && ResumeThread(child.hThread) != 1) return 1;
    if (HOW("kill")) return watch(L"id", 0) || !TerminateProcess(child.hProcess, 1) || watch(L"id", 30000);
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    if (HOW("status") || HOW("console")) return printf("%#lx\n", code) < 0;
    return code;
}

int wmain(int count, wchar_t **words) {
#define TASK(name) if (count > 1 && !wcscmp(words[1], L##name)) return
#ifdef IMPORT
    TASK("import") print_version(IMPORT);
#endif
    TASK("load") load(LoadLibraryExW(words[2], NULL, count > 3 ? wcstoul(words[3], NULL, 0) : 0));
    TASK("load-narrow") load(LoadLibraryA("nvcuda.dll"));
    TASK("load-again") !FreeLibrary(LoadLibraryA("nvcuda.dll")) || load(LoadLibraryA("nvcuda.dll"));
    TASK("locate") locate(LoadLibraryW(words[2]));
    TASK("echo") echo(count - 2, words + 2);
    TASK("line") print(GetCommandLineW()), 0;
    TASK("first-import") print_first_import();
    TASK("processes") print_processes();
    TASK("exit") wcstoul(words[2], NULL, 0);
    TASK("interrupt") interrupt();
    TASK("linger") linger(L"id", L"stop");
    TASK("watch") watch(L"id", 1000);
    TASK("start") start(words[2], words[3]);
    return 2;
}
