#include "view/top/terminal.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { ESCAPE = 27, DELETE = 127, ESCAPE_DELAY_MS = 25, PAGE = 10 };
enum { SGR_BOLD = 1, SGR_DIM = 2, SGR_FIRST_COLOUR = 30, COLOURS = 8 };

static SCREEN *terminal;
static bool typing; // the filter

bool terminal_open(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    if (!screen_is_terminal(stdout) || !isatty(STDIN_FILENO) ||
        !(terminal = newterm(NULL, stdout, stdin)))
        return false;
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    if (start_color() == OK && use_default_colors() == OK)
        for (int colour = 1; colour < COLOURS; colour++)
            init_pair((short)colour, (short)colour, -1);
    return true;
}

void terminal_close(void) {
    endwin();
    delscreen(terminal);
}

static int attribute_of(long code) {
    if (code > SGR_FIRST_COLOUR)
        return (int)COLOR_PAIR(code - SGR_FIRST_COLOUR);
    return (int)(code == SGR_BOLD ? A_BOLD : code == SGR_DIM ? A_DIM : A_NORMAL);
}

// The tables mark their styles with escape sequences, which become attributes here.
static void paint_line(int row, char *line) {
    move(row, 0);
    while (*line && getcury(stdscr) == row) {
        int length = (int)strcspn(line, "\033");
        addnstr(line, length);
        line += length;
        if (*line) {
            attrset(attribute_of(strtol(line + strlen("\033["), &line, 10)));
            line++;
        }
    }
    attrset(A_NORMAL);
    if (getcury(stdscr) != row) {
        move(row + 1, 0);
        clrtobot();
    }
}

static void paint_help(const struct dashboard *dashboard) {
    move(LINES - 1, 0);
    if (typing)
        printw("filter: %s_", dashboard->filter);
    else if (dashboard->opened)
        addstr("q quit  Esc back  p pause  r reset");
    else
        addstr("q quit  s sort  / filter  Enter callers  Tab threads/meters  p pause  r reset");
    mvchgat(LINES - 1, 0, -1, A_REVERSE, 0, NULL);
}

static void draw(struct dashboard *dashboard) {
    char *text = NULL;
    size_t size = 0;
    struct screen *screen = &dashboard->report.screen;
    *screen = screen_of(stdout);
    screen->width = (size_t)MAX(COLS - 1, NARROWEST_SCREEN);
    dashboard->height = (size_t)MAX(LINES - 1, 1);
    if (!(screen->out = open_memstream(&text, &size)))
        return;
    print_dashboard(dashboard);
    fclose(screen->out);

    erase();
    char *rest = text;
    for (int row = 0; rest && row < LINES - 1; row++)
        paint_line(row, strsep(&rest, "\n"));
    if (dashboard->highlight)
        mvchgat((int)dashboard->highlight, 0, -1, A_REVERSE, 0, NULL);
    paint_help(dashboard);
    refresh();
    free(text);
}

static void edit_filter(char *filter, size_t size, int key) {
    size_t length = strlen(filter);
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE)
        typing = false;
    if (key == ESCAPE)
        memset(filter, 0, size);
    else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && length)
        filter[length - 1] = '\0';
    else if (key >= ' ' && key < DELETE && length + 1 < size)
        filter[length] = (char)key;
}

static void open_or_close(struct dashboard *dashboard, bool open) {
    const char *symbol = open && !dashboard->opened ? selected_symbol(dashboard) : NULL;
    free(dashboard->opened);
    dashboard->opened = symbol ? text_of("%s", symbol) : NULL;
    dashboard->pane = PANE_ALL;
}

static void navigate(struct dashboard *dashboard, int key) {
    size_t step = key == KEY_NPAGE || key == KEY_PPAGE ? PAGE : 1;
    if (key == KEY_DOWN || key == KEY_NPAGE || key == 'j')
        dashboard->selected += step;
    else if (key == KEY_UP || key == KEY_PPAGE || key == 'k')
        dashboard->selected -= MIN(dashboard->selected, step);
    else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT || key == 'c')
        open_or_close(dashboard, true);
    else if (key == ESCAPE && !dashboard->opened && dashboard->pane == PANE_ALL)
        edit_filter(dashboard->filter, sizeof dashboard->filter, key);
    else if (key == ESCAPE || key == KEY_LEFT)
        open_or_close(dashboard, false);
    else if (key == '\t')
        dashboard->pane = (dashboard->pane + 1) % PANES;
    else if (key == 's')
        dashboard->report.options.order = (dashboard->report.options.order + 1) % ORDERS;
    else if (key == '/')
        typing = true;
}

static bool has_hung_up(void) {
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

enum request terminal_interact(struct dashboard *dashboard, int milliseconds) {
    draw(dashboard);
    timeout(milliseconds);
    int key = getch();
    if (key == ERR && has_hung_up())
        return REQUEST_QUIT;
    if (typing)
        edit_filter(dashboard->filter, sizeof dashboard->filter, key);
    else if (key == 'q')
        return REQUEST_QUIT;
    else if (key == 'p' || key == ' ')
        return REQUEST_PAUSE;
    else if (key == 'r')
        return REQUEST_RESET;
    else
        navigate(dashboard, key);
    return REQUEST_NOTHING;
}
