package league;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public final class Table {
    private static final Comparator<Standing> RANKING = Comparator.comparingInt(Standing::points)
            .thenComparingInt(Standing::difference)
            .thenComparingInt(Standing::scored)
            .reversed()
            .thenComparing(Standing::team);

    private final Map<String, Standing> standings = new HashMap<>();

    public void addResult(String home, int homeGoals, String away, int awayGoals) {
        Standing first = standingOf(home).after(homeGoals, awayGoals);
        Standing second = standingOf(away).after(awayGoals, homeGoals);
        standings.put(home, first);
        standings.put(away, second);
    }

    public Standing standingOf(String team) {
        return standings.getOrDefault(team, Standing.empty(team));
    }

    public List<Standing> ranked() {
        List<Standing> rows = new ArrayList<>(standings.values());
        rows.sort(RANKING);
        return rows;
    }

    public double goalsPerGame(String team) {
        Standing standing = standingOf(team);
        return standing.scored() / standing.played();
    }
}
