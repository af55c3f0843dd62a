// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/stamp.h"

#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace lanemap {
namespace {

constexpr int yearOfYearless = 1972;
constexpr Seconds halfYear = std::chrono::days(183);
constexpr std::array<std::string_view, 12> monthNames{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
constexpr std::array<std::string_view, 7> weekdayNames{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

struct CalendarTime {
    int year = yearOfYearless;
    int month = 0;
    int day = 0;
    int hour = 0;
    int minute = 0;
    int second = 0;

    std::optional<Seconds> clock() const
    {
        const std::chrono::year_month_day date{std::chrono::year(year),
                                               std::chrono::month(static_cast<unsigned>(month)),
                                               std::chrono::day(static_cast<unsigned>(day))};
        if (!date.ok() || year < yearOfYearless)
            return std::nullopt;
        return Seconds(std::chrono::sys_days(date).time_since_epoch()) + Seconds(hour * 3600 + minute * 60 + second);
    }
};

/// The front of a line. Each call takes something off it, or returns false.
struct StampCursor {
    std::string_view rest;

    bool atDigit() const { return !rest.empty() && rest.front() >= '0' && rest.front() <= '9'; }
    bool take(char character)
    {
        const bool found = rest.starts_with(character);
        rest.remove_prefix(found ? 1 : 0);
        return found;
    }
    bool blanks()
    {
        const bool found = take(' ');
        while (take(' ')) {
        }
        return found;
    }
    template <class Number> bool number(Number& value, int mostDigits)
    {
        int digits = 0;
        Number read = 0;
        for (; digits < mostDigits && atDigit(); ++digits, rest.remove_prefix(1))
            read = read * 10 + static_cast<Number>(rest.front() - '0');
        value = digits > 0 ? read : value;
        return digits > 0;
    }
    bool decimal(double& value)
    {
        if (!number(value, 10) || !take('.') || !atDigit())
            return false;
        for (double unit = 0.1; atDigit(); unit /= 10, rest.remove_prefix(1))
            value += unit * (rest.front() - '0');
        return true;
    }
    /// Returns its place in the list, counted from 1, or 0.
    template <std::size_t Count> int oneOf(const std::array<std::string_view, Count>& names)
    {
        for (std::size_t index = 0; index < Count && rest.size() > 3; ++index) {
            if (rest[0] == names[index][0] && rest[1] == names[index][1] && rest[2] == names[index][2]) {
                rest.remove_prefix(3);
                return static_cast<int>(index) + 1;
            }
        }
        return 0;
    }
    std::string_view word()
    {
        const std::string_view taken = rest.substr(0, rest.find(' '));
        rest.remove_prefix(taken.size());
        blanks();
        return taken;
    }
    bool timeOfDay(CalendarTime& time)
    {
        if (!number(time.hour, 2) || !take(':') || !number(time.minute, 2))
            return false;
        if (take(':'))
            number(time.second, 2);
        // A fraction and a zone.
        while (atDigit() || (!rest.empty() && std::string_view(".,+-:Z").find(rest.front()) != std::string_view::npos))
            rest.remove_prefix(1);
        return true;
    }
};

/// "2025-07-07T18:36:09.123-04:00"
bool takeNumericDate(StampCursor& at, CalendarTime& time)
{
    return at.number(time.year, 4) && at.take('-') && at.number(time.month, 2) && at.take('-') && at.number(time.day, 2)
        && (at.take('T') || at.take(' ')) && at.timeOfDay(time);
}

/// "Jul  7 18:36:09" from syslog, "Jul 7 18:36:09 2025" from dmesg -T, "Dec 19 2024 19:17:49" from Fabric Manager.
bool takeNamedDate(StampCursor& at, CalendarTime& time, bool yearMayFollow)
{
    time.month = at.oneOf(monthNames);
    at.blanks();
    if (time.month == 0 || !at.number(time.day, 2) || !at.blanks())
        return false;
    if (at.rest.size() > 4 && at.rest[4] == ' ' && (!at.number(time.year, 4) || !at.blanks()))
        return false;
    if (!at.timeOfDay(time))
        return false;
    if (yearMayFollow && at.blanks())
        at.number(time.year, 4);
    return true;
}

/// What dmesg puts in brackets: an uptime, a step since the line before, a date, or the calling thread.
bool takeBracket(StampCursor& at, StampedLine& line)
{
    constexpr std::size_t longest = 48;
    const std::size_t end = at.rest.substr(0, longest).find(']');
    if (end == std::string_view::npos)
        return false;
    StampCursor inside{at.rest.substr(0, end)};
    inside.take('[');
    inside.blanks();
    const bool step = inside.take('+');
    StampCursor numeric = inside;
    CalendarTime time;
    if (double uptime = 0; numeric.decimal(uptime) && (numeric.rest.empty() || numeric.take(' '))) {
        line.time.uptime = step ? line.time.uptime : Seconds(uptime);
        line.kernelStamp = true;
    } else if (int thread = 0; line.kernelStamp && (inside.rest.starts_with('T') || inside.rest.starts_with('C'))
               && StampCursor{inside.rest.substr(1)}.number(thread, 1)) {
        line.kernelStamp = true;
    } else {
        const bool weekday = inside.oneOf(weekdayNames) > 0 && inside.blanks();
        if (!(inside.atDigit() ? takeNumericDate(inside, time) : takeNamedDate(inside, time, true)))
            return false;
        line.time.clock = time.clock();
        line.kernelStamp = line.kernelStamp || weekday || time.year == yearOfYearless;
    }
    at.rest.remove_prefix(end + 1);
    return true;
}

/// "4,812,9517204,-;" from /dev/kmsg.
bool takeRecordHead(StampCursor& at, StampedLine& line)
{
    double ignored = 0;
    double microseconds = 0;
    if (!at.number(ignored, 4) || !at.take(',') || !at.number(ignored, 20) || !at.take(',')
        || !at.number(microseconds, 20) || !at.take(',') || at.rest.find(';') == std::string_view::npos)
        return false;
    at.rest.remove_prefix(at.rest.find(';') + 1);
    line.time.uptime = Seconds(microseconds / 1e6);
    line.kernelStamp = true;
    return true;
}

/// "node1 kernel: ", "node1 sshd[12]: " or "kernel: ".
bool takeSender(StampCursor& at, StampedLine& line)
{
    if (at.rest.starts_with("kernel:")) {
        at.word();
        line.kernelTag = true;
        return true;
    }
    if (!line.stamped || !line.host.empty() || line.kernelTag)
        return false;
    const std::string_view host = at.word();
    const std::string_view tag = at.word();
    const bool kernel = tag == "kernel:";
    if (host.empty() || host.back() == ':' || host.front() == '[' || !(kernel || tag.ends_with("]:"))
        || (line.kernelStamp && !kernel))
        return false;
    line.host = host;
    line.kernelTag = kernel;
    return true;
}

/// "april 24 16:22:15" and "11月 15 14:15:47": the journal names the month in its user's language.
bool takeForeignDate(StampCursor& at, StampedLine& line)
{
    constexpr std::size_t longestMonth = 24;
    if (at.rest.substr(0, longestMonth).find(' ') == std::string_view::npos)
        return false;
    const std::string_view month = at.word();
    CalendarTime time;
    if (!at.number(time.day, 2) || !at.blanks() || !at.timeOfDay(time) || !at.blanks())
        return false;
    line.stamped = true;
    StampCursor sender = at;
    if (!takeSender(sender, line)) {
        line.stamped = false;
        return false;
    }
    const std::string start = toLower(month.substr(0, 3));
    const auto* named = std::ranges::find(monthNames, start, toLower);
    time.month = named == monthNames.end() ? 0 : static_cast<int>(named - monthNames.begin()) + 1;
    line.time.clock = time.clock();
    at = sender;
    return true;
}

bool takeBareDate(StampCursor& at, StampedLine& line)
{
    constexpr double leastUnixTime = 1e9;
    StampCursor seconds = at;
    if (double count = 0; seconds.decimal(count) && count > leastUnixTime && seconds.blanks()) {
        line.time.clock = Seconds(std::floor(count));
        at = seconds;
        return true;
    }
    const bool weekday = at.oneOf(weekdayNames) > 0 && at.blanks();
    const bool numeric = at.atDigit();
    CalendarTime time;
    if (!(numeric ? takeNumericDate(at, time) : takeNamedDate(at, time, weekday)))
        return false;
    // The journal's full form names the zone.
    if (weekday && numeric && at.blanks())
        at.word();
    line.time.clock = time.clock();
    return true;
}

/// "<4>" from dmesg -r, "kern  :warn  : " from dmesg -x, and "/var/log/syslog:" from grep.
bool takePreface(StampCursor& at, StampedLine& line)
{
    int level = 0;
    if (at.take('<'))
        return at.number(level, 3) && at.take('>');
    const bool decoded = at.rest.starts_with("kern  :");
    const std::size_t colon
        = decoded || at.rest.starts_with("/var/log/") ? at.rest.find(':', 7) : std::string_view::npos;
    if (colon == std::string_view::npos)
        return false;
    at.rest.remove_prefix(colon + 1);
    line.kernelTag = line.kernelTag || decoded;
    return true;
}

bool takeAnyStamp(StampCursor& at, StampedLine& line)
{
    const auto tryTaking = [&](auto taker) {
        StampCursor trial = at;
        const bool taken = taker(trial, line);
        at = taken ? trial : at;
        return taken;
    };
    if (at.rest.starts_with('['))
        return tryTaking(takeBracket);
    if (line.stamped)
        return tryTaking(takeSender) || (at.atDigit() && tryTaking(takeBareDate));
    if (at.atDigit())
        return tryTaking(takeBareDate) || tryTaking(takeRecordHead) || tryTaking(takeBracket)
            || tryTaking(takeForeignDate);
    return tryTaking(takeBareDate) || tryTaking(takeSender) || tryTaking(takePreface) || tryTaking(takeForeignDate);
}

std::chrono::year_month_day dateOf(Seconds clock)
{
    // A snapshot's file may hold any number.
    constexpr Seconds latest(250e9);
    return std::chrono::sys_days(std::chrono::floor<std::chrono::days>(std::clamp(clock, Seconds(), latest)));
}

Seconds inYear(Seconds clock, std::chrono::year year)
{
    const auto date = dateOf(clock);
    return clock - Seconds(std::chrono::sys_days(date) - std::chrono::sys_days(year / date.month() / date.day()));
}

} // namespace

StampedLine parseStamp(std::string_view line)
{
    constexpr int mostParts = 6;
    StampedLine parsed;
    StampCursor at{line};
    at.blanks();
    for (int part = 0; part < mostParts && takeAnyStamp(at, parsed); ++part) {
        parsed.stamped = parsed.stamped || parsed.kernelStamp || parsed.time.clock;
        at.blanks();
    }
    parsed.message = parsed.stamped || parsed.kernelTag ? at.rest : line;
    return parsed;
}

bool hasYear(Seconds clock)
{
    return clock >= std::chrono::sys_days(std::chrono::year(yearOfYearless + 1) / 1 / 1).time_since_epoch();
}

Seconds withYearNear(Seconds clock, Seconds reference)
{
    const std::chrono::year year = dateOf(reference).year();
    const Seconds same = inYear(clock, year);
    if (std::chrono::abs(same - reference) <= halfYear)
        return same;
    return inYear(clock, year + std::chrono::years(same < reference ? 1 : -1));
}

Seconds clockGap(Seconds first, Seconds second)
{
    if ((hasYear(first) && hasYear(second)) || (hasYear(first) == hasYear(second) && abs(second - first) <= halfYear))
        return second - first;
    return hasYear(second) ? second - withYearNear(first, second) : withYearNear(second, first) - first;
}

std::optional<Seconds> gapBetween(const Moment& first, const Moment& second)
{
    if (first.clock && second.clock)
        return clockGap(*first.clock, *second.clock);
    return first.uptime && second.uptime ? std::optional(*second.uptime - *first.uptime) : std::nullopt;
}

std::string timeText(const Moment& time)
{
    if (time.clock) {
        const auto date = dateOf(*time.clock);
        const auto second = static_cast<int>(std::fmod(time.clock->count(), 86400));
        const std::string ofDay = fmt::format("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
        const auto month = static_cast<unsigned>(date.month());
        const auto day = static_cast<unsigned>(date.day());
        return hasYear(*time.clock) ? fmt::format("{}-{:02}-{:02} {}", static_cast<int>(date.year()), month, day, ofDay)
                                    : fmt::format("{} {} {}", monthNames.at(month - 1), day, ofDay);
    }
    if (!time.uptime)
        return {};
    const double seconds = time.uptime->count();
    if (seconds < 600)
        return fmt::format("{:.1f} s after boot", seconds);
    if (seconds < 2 * 3600)
        return fmt::format("{:.0f} minutes after boot", seconds / 60);
    return seconds < 2 * 86400 ? fmt::format("{:.1f} hours after boot", seconds / 3600)
                               : fmt::format("{:.1f} days after boot", seconds / 86400);
}

} // namespace lanemap
