/* flood write LINES: write numbered lines of 100 bytes through stdio, as rank $MPISHIM_RANK.
 * flood check: read any ranks' lines, and print how many there were if each is whole and in its turn.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 100, HEAD = 12, RANKS = 256 };

static void spell(char *digits, int width, long number) {
  for (; width-- > 0; number /= 10) digits[width] = '0' + number % 10;
}

static void compose(char *line, int rank, long number) {
  spell(line, 3, rank);
  line[3] = ' ';
  spell(line + 4, HEAD - 4, number);
  memset(line + HEAD, 'a' + (rank + number) % 26, LINE - HEAD);
  line[LINE - 1] = '\n';
}

static int check(void) {
  static long next[RANKS];
  static char buffer[1 << 16];
  char line[LINE + 1] = "", wanted[LINE];
  long total = 0;
  size_t size;

  setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
  for (; (size = fread(line, 1, LINE, stdin)) > 0; total++) {
    unsigned rank = (unsigned)atoi(line) % RANKS;
    compose(wanted, rank, next[rank]++);
    if (size < LINE || memcmp(line, wanted, LINE) != 0) {
      printf("line %ld is wrong: %.*s\n", total, (int)size, line);
      return 1;
    }
  }
  printf("%ld lines\n", total);
  return 0;
}

int main(int argc, char **argv) {
  const char *name = getenv("MPISHIM_RANK");
  int rank = name ? atoi(name) : 0;
  char line[LINE];

  if (argc != 3) return check();
  for (long number = 0, lines = atol(argv[2]); number < lines; number++) {
    compose(line, rank, number);
    fwrite(line, 1, LINE, stdout);
  }
  return fflush(stdout) != 0;
}
