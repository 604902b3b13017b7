package league;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public final class Table {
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
        rows.sort((a, b) -> {
            if (a.points() != b.points()) {
                return Integer.compare(b.points(), a.points());
            }
            if (a.difference() != b.difference()) {
                return Integer.compare(b.difference(), a.difference());
            }
            if (a.scored() != b.scored()) {
                return Integer.compare(b.scored(), a.scored());
            }
            return a.team().compareTo(b.team());
        });
        return rows;
    }

    public double goalsPerGame(String team) {
        Standing standing = standingOf(team);
        return standing.scored() / standing.played();
    }
}
